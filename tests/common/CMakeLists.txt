tessera_add_test(common_test SOURCES page_file_test.cc values_test.cc)
