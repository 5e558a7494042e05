find_package(spdlog REQUIRED)

add_subdirectory(residency)

add_library(tessera_server STATIC
  daemon.cc
  fill_pipeline.cc
  gpu/atlas_store.cc
  gpu/gpu.cc
  gpu/staging.cc
  gpu/uploader.cc
  log.cc
  options.cc
  rpc/client_table.cc
  rpc/inspector.cc
  rpc/listener.cc
  rpc/peer.cc
  rpc/session.cc
  rpc/session_stream.cc
  rpc/session_textures.cc
  sources/catalog.cc
  sources/fill_job.cc
  sources/producer.cc
  sources/read_pool.cc)
target_compile_definitions(tessera_server PRIVATE TESSERA_VERSION="${PROJECT_VERSION}")
target_link_libraries(tessera_server
  PUBLIC tessera_residency tessera_command_line tessera_ipc tessera_vulkan_device
  PRIVATE tessera_inspector_proto spdlog::spdlog)

add_executable(tesserad main.cc)
target_link_libraries(tesserad PRIVATE tessera_server)
