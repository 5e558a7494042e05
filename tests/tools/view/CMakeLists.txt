pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)

tessera_add_test(view_test
  SOURCES fixture.cc gltf_test.cc texture_test.cc verify_test.cc window_test.cc
  LIBRARIES tessera_test_daemon PkgConfig::stb
  PROGRAMS tessera-view tessera-bake)
target_compile_definitions(view_test PRIVATE TESSERA_SHADER_CACHE="${CMAKE_CURRENT_BINARY_DIR}/shader-cache")
