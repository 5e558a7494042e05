add_subdirectory(run)
tessera_add_test(simulator_test
  SOURCES eviction_test.cc generated_traces.cc simulate_test.cc
  LIBRARIES tessera_simulator
  PROGRAMS tessera-load)

find_package(nlohmann_json REQUIRED)
tessera_add_test(bench_test
  SOURCES bench_test.cc
  LIBRARIES nlohmann_json::nlohmann_json
  PROGRAMS tessera-load)
