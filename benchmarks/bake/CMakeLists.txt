pkg_check_modules(tiff REQUIRED IMPORTED_TARGET libtiff-4 zlib)

add_executable(tessera-bake-bench main.cc)
target_link_libraries(tessera-bake-bench PRIVATE tessera_command_line tessera_texels PkgConfig::tiff)
add_dependencies(tessera-bake-bench tessera-bake)
