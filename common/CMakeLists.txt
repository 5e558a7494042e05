pkg_check_modules(hashing_and_compression REQUIRED IMPORTED_TARGET libxxhash liblz4 libzstd)

add_library(tessera_common STATIC
  atomic_file.cc
  byte_size.cc
  command_output.cc
  file.cc
  format.cc
  hash.cc
  page_file.cc
  page_file_reader.cc
  page_file_writer.cc
  subprocess.cc
  text.cc
  texture_layout.cc)
target_include_directories(tessera_common PUBLIC include)
target_link_libraries(tessera_common
  PUBLIC absl::statusor absl::strings absl::str_format absl::flat_hash_map absl::btree
         Threads::Threads
  PRIVATE PkgConfig::hashing_and_compression)

find_package(ZLIB REQUIRED)
add_library(tessera_trace STATIC trace.cc trace_writer.cc)
target_link_libraries(tessera_trace PUBLIC tessera_common PRIVATE absl::flat_hash_set ZLIB::ZLIB)

# What every program's main() shares. CLI11 is slow to compile, so it stays behind this library.
if(TESSERA_BUILD_PROGRAMS)
  find_package(CLI11 REQUIRED)
  add_library(tessera_command_line STATIC command_line.cc)
  target_compile_definitions(tessera_command_line PRIVATE TESSERA_VERSION="${PROJECT_VERSION}")
  target_link_libraries(tessera_command_line PUBLIC tessera_common PRIVATE CLI11::CLI11)
endif()

add_subdirectory(ipc)
add_subdirectory(vulkan)
