find_package(GTest REQUIRED)
include(GoogleTest)

# tessera_add_test(NAME SOURCES file... [LIBRARIES target...] [PROGRAMS target...])
# PROGRAMS are those that the tests run as processes.
function(tessera_add_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES;PROGRAMS" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  # With ASan, optimising a test takes longer than running it.
  target_compile_options(${name} PRIVATE $<IF:$<STREQUAL:${TESSERA_SANITIZER},address>,-O0,-O1>)
  target_link_libraries(${name} PRIVATE
    ${ARG_LIBRARIES} tessera_child_reports tessera_test_support GTest::gmock_main)
  if(ARG_PROGRAMS)
    add_dependencies(${name} ${ARG_PROGRAMS})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
endfunction()

add_subdirectory(support)
add_subdirectory(deploy)
add_subdirectory(common)
add_subdirectory(client)
add_subdirectory(shaders)
add_subdirectory(tools)
add_subdirectory(end_to_end)
add_subdirectory(contention)
add_subdirectory(server)
add_subdirectory(fuzz)
