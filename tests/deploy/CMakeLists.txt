tessera_add_test(config_test SOURCES config_test.cc LIBRARIES tessera_server PROGRAMS tesserad)
tessera_add_test(c_api_test SOURCES c_api_test.cc LIBRARIES tessera_test_renderer)
target_compile_definitions(c_api_test PRIVATE TESSERA_LIBRARY="$<TARGET_FILE:tessera>")
