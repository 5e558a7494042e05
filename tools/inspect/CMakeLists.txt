add_library(tessera_inspect STATIC inspector_client.cc private_daemon.cc)
target_include_directories(tessera_inspect PUBLIC ${PROJECT_SOURCE_DIR}/client/include)
target_link_libraries(tessera_inspect PUBLIC tessera_daemon_dir tessera_inspector_proto Vulkan::Headers)
