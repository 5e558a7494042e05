pkg_check_modules(page_compression REQUIRED IMPORTED_TARGET liblz4 libzstd)

add_library(tessera_fuzz_parsers STATIC
  containers_target.cc page_file_target.cc sample_page_file.cc trace_target.cc)
target_link_libraries(tessera_fuzz_parsers
  PUBLIC tessera_test_support
  PRIVATE tessera_container_files tessera_trace PkgConfig::page_compression)

add_library(tessera_fuzz_session STATIC
  session/commands.cc session/model_client.cc session/session_target.cc session/stepped_daemon.cc)
target_link_libraries(tessera_fuzz_session PUBLIC tessera_fuzz_parsers PRIVATE tessera_server)

tessera_add_test(fuzz_test SOURCES seeds_test.cc LIBRARIES tessera_fuzz_session)

if(NOT TESSERA_SANITIZER STREQUAL "fuzzer")
  # For the compiler's warnings and the linter.
  add_library(tessera_libfuzzer_main OBJECT libfuzzer_main.cc)
  target_compile_definitions(tessera_libfuzzer_main PRIVATE TESSERA_FUZZ_TARGET=TraceTarget)
  target_link_libraries(tessera_libfuzzer_main PRIVATE tessera_common)
  return()
endif()

add_custom_target(fuzzers)
function(tessera_add_fuzzer name target library)
  add_executable(fuzz-${name} libfuzzer_main.cc)
  target_compile_definitions(fuzz-${name} PRIVATE TESSERA_FUZZ_TARGET=${target})
  target_link_libraries(fuzz-${name} PRIVATE ${library})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz-${name})
endfunction()
tessera_add_fuzzer(dds DdsTarget tessera_fuzz_parsers)
tessera_add_fuzzer(ktx2 Ktx2Target tessera_fuzz_parsers)
tessera_add_fuzzer(page-file PageFileTarget tessera_fuzz_parsers)
tessera_add_fuzzer(session SessionTarget tessera_fuzz_session)
tessera_add_fuzzer(trace TraceTarget tessera_fuzz_parsers)

# Only the code under test counts as coverage. The rest is compiled as for asan, and shares its cache.
set(coverage -fsanitize=fuzzer-no-link)
foreach(library tessera_common tessera_residency tessera_trace)
  target_compile_options(${library} PRIVATE ${coverage})
endforeach()
function(tessera_cover library)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB sources ${ARGN})
  set_property(SOURCE ${sources} TARGET_DIRECTORY ${library} APPEND PROPERTY COMPILE_OPTIONS ${coverage})
endfunction()
tessera_cover(tessera_bake_containers tools/bake/read/*.cc)
tessera_cover(tessera_texels common/texels/pixel.cc)
tessera_cover(tessera_codec common/texels/block_decoders.cc)
tessera_cover(tessera_ipc common/ipc/wire.cc)
tessera_cover(tessera_server server/fill/whole_uploads.cc server/session/*.cc server/sources/*.cc)
