find_package(nlohmann_json REQUIRED)

tessera_add_test(load_run_test
  SOURCES exact_run_test.cc run_test.cc synthetic_texture_test.cc workload_test.cc
  LIBRARIES tessera_test_renderer tessera_load_run nlohmann_json::nlohmann_json
  PROGRAMS tessera-load)
