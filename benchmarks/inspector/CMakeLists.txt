add_executable(tessera-inspector-bench main.cc)
target_link_libraries(tessera-inspector-bench PRIVATE tessera tessera_inspect tessera_command_line)
add_dependencies(tessera-inspector-bench tesserad)
