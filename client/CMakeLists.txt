find_package(glm REQUIRED)

add_library(tessera_client_objects OBJECT
  c_api.cc
  cells.cc
  client.cc
  connection.cc
  device_choice.cc
  engine.cc
  engine_exact.cc
  engine_messages.cc
  exchange.cc
  file_watcher.cc
  find_daemon.cc
  frame_set.cc
  frames.cc
  imports.cc
  open_textures.cc
  page_table.cc
  passes.cc
  producer_pool.cc
  region.cc
  replica.cc
  texture_registry.cc
  wanted_pages.cc)
tessera_embed_shaders(tessera_client_objects ../shaders/apply_writes.comp ../shaders/compact_marks.comp)
target_include_directories(tessera_client_objects PUBLIC include)
target_link_libraries(tessera_client_objects
  PUBLIC tessera_ipc tessera_vulkan absl::flat_hash_set
  PRIVATE glm::glm)

add_library(tessera SHARED)
add_library(Tessera::tessera ALIAS tessera)
target_link_libraries(tessera PRIVATE tessera_client_objects PUBLIC Vulkan::Headers)
target_include_directories(tessera PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/common/include>)
target_compile_features(tessera INTERFACE cxx_std_20)
target_link_options(tessera PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tessera PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
