# The viewer links it too. Images are decoded by tessera-bake, in a process of its own.
add_library(tessera_client_images STATIC cache_folder.cc open_page_file.cc run_baker.cc)
set_source_files_properties(open_page_file.cc
  PROPERTIES COMPILE_DEFINITIONS TESSERA_VERSION="${PROJECT_VERSION}")
target_link_libraries(tessera_client_images PUBLIC tessera_texels PRIVATE tessera_client_runtime)

target_sources(tessera PRIVATE ../api/pixels.cc)
target_link_libraries(tessera PRIVATE tessera_client_images)
