tessera_add_test(shaders_test
  SOURCES fixture.cc exact_test.cc feedback_test.cc filtering_test.cc points_test.cc ray_test.cc
  LIBRARIES tessera_shader_rig tessera_test_renderer)
target_compile_definitions(shaders_test PRIVATE TESSERA_GLSLC="${GLSLC}")
tessera_embed_shaders(shaders_test samples.rgen)

add_executable(long-dispatch long_dispatch.cc)
set_target_properties(long-dispatch PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(long-dispatch PRIVATE tessera_test_renderer)
tessera_embed_shaders(long-dispatch long_dispatch.comp)

# Apart from the others, so that it runs on a machine without a shader compiler.
tessera_add_test(lease_test
  SOURCES lease_test.cc
  LIBRARIES tessera tessera_test_daemon
  PROGRAMS long-dispatch)
