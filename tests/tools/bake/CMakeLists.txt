find_package(nlohmann_json REQUIRED)
pkg_check_modules(test_compression REQUIRED IMPORTED_TARGET libzstd zlib)

tessera_add_test(bake_test
  SOURCES containers_test.cc fixture.cc mips_test.cc pages_test.cc plan_test.cc program_test.cc
          reading_test.cc
  LIBRARIES tessera_bake nlohmann_json::nlohmann_json PkgConfig::test_compression
  PROGRAMS tessera-bake)
# Like the program, it must lie one folder away from lib/tessera.
set_target_properties(bake_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
