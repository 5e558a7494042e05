tessera_add_test(config_test SOURCES config_test.cc LIBRARIES tessera_server PROGRAMS tesserad)
