tessera_add_test(end_to_end_test
  SOURCES streaming_test.cc
  LIBRARIES tessera_test_renderer)
