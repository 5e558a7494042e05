find_package(Protobuf REQUIRED)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET GLOBAL grpc++ protobuf)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

# MESSAGES_ONLY leaves out the service stubs.
function(tessera_add_proto target file)
  set(out ${PROJECT_BINARY_DIR}/generated)
  string(REGEX REPLACE "\\.proto$" "" stem ${out}/${file})
  set(sources ${stem}.pb.cc)
  if(NOT "MESSAGES_ONLY" IN_LIST ARGN)
    list(APPEND sources ${stem}.grpc.pb.cc)
  endif()
  file(MAKE_DIRECTORY ${out})
  add_custom_command(
    OUTPUT ${sources} ${stem}.pb.h ${stem}.grpc.pb.h
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${out} --grpc_out=${out}
            --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${file}
    DEPENDS ${file})
  add_custom_target(${target}_sources DEPENDS ${sources})
  add_dependencies(tessera_generated ${target}_sources)
  add_library(${target} STATIC ${sources})
  add_dependencies(${target} ${target}_sources)
  target_compile_options(${target} PRIVATE -w)
  target_include_directories(${target} SYSTEM PUBLIC ${out})
  target_link_libraries(${target} PUBLIC PkgConfig::grpc)
endfunction()

tessera_add_proto(tessera_residency_proto tessera/v1/residency.proto)
tessera_add_proto(tessera_inspector_proto tessera/v1/inspector.proto)
tessera_add_proto(tessera_health_proto grpc/health/v1/health.proto)
