find_package(nlohmann_json REQUIRED)
find_package(OpenGL REQUIRED COMPONENTS OpenGL GLX)
find_package(X11 REQUIRED)

add_executable(glx-client glx_client.c)
set_target_properties(glx-client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(glx-client PRIVATE tessera OpenGL::OpenGL OpenGL::GLX X11::X11)

tessera_add_test(opengl_test
  SOURCES fixture.cc guest_test.cc paged_test.cc programs_test.cc whole_test.cc
  LIBRARIES tessera_load_opengl tessera_synthetic_texture tessera_test_renderer
            nlohmann_json::nlohmann_json
  PROGRAMS glx-client tessera-load)
gtest_discover_tests(opengl_test DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  TEST_PREFIX Zink. TEST_FILTER -Glx.* PROPERTIES ENVIRONMENT TESSERA_TEST_ZINK=1)

tessera_add_test(texture_units_test SOURCES texture_units_test.cc LIBRARIES tessera_client_opengl)
