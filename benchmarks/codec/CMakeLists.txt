pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)

# The yardstick gets the best build for this machine, though the encoders it is held against do not.
add_library(tessera_codec_yardstick OBJECT yardstick.cc)
target_compile_options(tessera_codec_yardstick PRIVATE -O3 -march=native)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(tessera_codec_yardstick PRIVATE -mno-avx512f)  # It is faster without.
endif()
target_link_libraries(tessera_codec_yardstick PRIVATE PkgConfig::stb)

add_executable(tessera-codec-bench main.cc)
target_link_libraries(tessera-codec-bench PRIVATE
  tessera_codec tessera_codec_yardstick tessera_command_line PkgConfig::highway PkgConfig::stb)
