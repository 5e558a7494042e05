tessera_add_test(load_run_test
  SOURCES synthetic_texture_test.cc
  LIBRARIES tessera_test_renderer tessera_synthetic_texture)
