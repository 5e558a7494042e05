find_package(nlohmann_json REQUIRED)

add_executable(tessera-ctl json.cc main.cc settings.cc status_text.cc table.cc)
target_link_libraries(tessera-ctl
  PRIVATE tessera_inspect tessera_command_line nlohmann_json::nlohmann_json)
