add_subdirectory(run)
tessera_add_test(simulator_test
  SOURCES eviction_test.cc generated_traces.cc simulate_test.cc
  LIBRARIES tessera_simulator
  PROGRAMS tessera-load)
