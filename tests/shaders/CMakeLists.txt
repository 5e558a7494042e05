tessera_add_test(shaders_test
  SOURCES fixture.cc feedback_test.cc filtering_test.cc ray_test.cc
  LIBRARIES tessera_shader_rig tessera_test_renderer)
target_compile_definitions(shaders_test PRIVATE TESSERA_GLSLC="${GLSLC}")
tessera_embed_shaders(shaders_test samples.rgen)
