find_package(Boost CONFIG REQUIRED)

add_library(tessera_sockets STATIC daemon_dir.cc packet_socket.cc shared_memory.cc)
target_link_libraries(tessera_sockets PUBLIC tessera_base PRIVATE Boost::headers)

if(TESSERA_BUILD_PROGRAMS)
  add_library(tessera_ipc STATIC wire.cc)
  target_link_libraries(tessera_ipc PUBLIC tessera_sockets tessera_common tessera_residency_proto)
endif()
