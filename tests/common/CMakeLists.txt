tessera_add_test(common_test SOURCES page_file_test.cc values_test.cc)
tessera_add_test(trace_test SOURCES trace_test.cc LIBRARIES tessera_trace)
