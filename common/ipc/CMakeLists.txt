find_package(Boost REQUIRED)

add_library(tessera_daemon_dir STATIC daemon_dir.cc)
target_link_libraries(tessera_daemon_dir PUBLIC tessera_common)

add_library(tessera_ipc STATIC event_loop.cc shared_memory.cc side_channel.cc wire.cc)
target_link_libraries(tessera_ipc
  PUBLIC tessera_daemon_dir tessera_common tessera_residency_proto
  PRIVATE Boost::headers absl::synchronization)
