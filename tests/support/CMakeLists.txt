add_library(tessera_test_support STATIC files.cc programs.cc)
target_compile_definitions(tessera_test_support PRIVATE
  TESSERA_SOURCE_DIR="${PROJECT_SOURCE_DIR}" TESSERA_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(tessera_test_support PUBLIC tessera_common GTest::gmock)
