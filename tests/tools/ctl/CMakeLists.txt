find_package(nlohmann_json REQUIRED)
find_package(Protobuf REQUIRED)
pkg_check_modules(ctl_test_libraries REQUIRED IMPORTED_TARGET cpp-httplib stb)

tessera_add_proto(tessera_reflection_proto grpc/reflection/v1/reflection.proto MESSAGES_ONLY)
tessera_add_test(ctl_test
  SOURCES events_test.cc inspector_test.cc program_test.cc web_test.cc
  LIBRARIES tessera_test_renderer tessera_server tessera_health_proto tessera_reflection_proto
            nlohmann_json::nlohmann_json
            PkgConfig::ctl_test_libraries
  PROGRAMS tessera-ctl)
