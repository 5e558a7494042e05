find_package(nlohmann_json REQUIRED)
find_package(OpenGL REQUIRED COMPONENTS OpenGL EGL)

add_library(tessera_load_opengl STATIC opengl_context.cc opengl_probe.cc)
target_link_libraries(tessera_load_opengl PUBLIC tessera_gpu_tools OpenGL::OpenGL OpenGL::EGL)

add_library(tessera_load_run STATIC
  board.cc
  chaos.cc
  exact_renderer.cc
  fleet.cc
  load_client.cc
  mixed_shapes.cc
  patterns.cc
  process_usage.cc
  report.cc
  request_log.cc
  run_command.cc
  supervisor.cc
  target.cc
  verifier.cc
  watchdog.cc
  whole_load.cc
  workload.cc)
target_link_libraries(tessera_load_run
  PUBLIC tessera_synthetic_texture tessera_trace tessera_command_line
  PRIVATE tessera_load_opengl tessera_whole_reader tessera_inspect tessera_ipc nlohmann_json::nlohmann_json)
add_dependencies(tessera_load_run tesserad)
