tessera_add_test(residency_test
  SOURCES ledger_test.cc pressure_test.cc world.cc
  LIBRARIES tessera_residency)
