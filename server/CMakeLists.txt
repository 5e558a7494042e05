find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)

add_subdirectory(residency)

add_library(tessera_config_file STATIC config/config_file.cc)
target_link_libraries(tessera_config_file
  PUBLIC tessera_residency tessera_trace tessera_command_line
  PRIVATE tomlplusplus::tomlplusplus)

add_library(tessera_server STATIC
  daemon.cc
  fill/fill_pipeline.cc
  gpu/atlas_store.cc
  gpu/gpu.cc
  fill/staging.cc
  gpu/submitter.cc
  gpu/uploader.cc
  inspect/advice.cc
  inspect/events.cc
  inspect/explain.cc
  inspect/inspector.cc
  inspect/router.cc
  inspect/snapshots.cc
  inspect/standard_services.cc
  inspect/status.cc
  log.cc
  config/options.cc
  readiness.cc
  session/badges.cc
  session/client_table.cc
  session/listener.cc
  session/peer.cc
  session/receive_meter.cc
  session/session.cc
  session/session_stream.cc
  session/session_textures.cc
  sources/catalog.cc
  sources/fill_job.cc
  sources/producer.cc
  sources/read_pool.cc
  inspect/trace_recorder.cc)
target_compile_definitions(tessera_server PRIVATE TESSERA_VERSION="${PROJECT_VERSION}")
target_link_libraries(tessera_server
  PUBLIC tessera_config_file tessera_residency tessera_command_line tessera_ipc tessera_vulkan_device
  PRIVATE tessera_inspector_proto tessera_health_proto tessera_reflection_proto spdlog::spdlog)

add_executable(tesserad main.cc self_test.cc)
target_link_libraries(tesserad PRIVATE tessera_server nlohmann_json::nlohmann_json)
