# base/ and format/, as far as libtessera uses them. Nothing here may need Abseil: see
# docs/architecture.md.
pkg_check_modules(hashing_and_compression REQUIRED IMPORTED_TARGET libxxhash liblz4 libzstd)
find_package(fmt REQUIRED)
add_library(tessera_base STATIC
  base/atomic_file.cc
  base/byte_size.cc
  base/file.cc
  base/file_lanes.cc
  base/hash.cc
  base/status.cc
  base/subprocess.cc
  base/text.cc
  base/thread.cc
  format/format.cc
  format/image_files.cc
  format/page_file.cc
  format/page_file_reader.cc
  format/page_file_writer.cc
  format/texture_layout.cc
  format/whole_key.cc
  format/whole_plan.cc)
target_include_directories(tessera_base PUBLIC include)
target_link_libraries(tessera_base
  PUBLIC Threads::Threads fmt::fmt-header-only
  PRIVATE PkgConfig::hashing_and_compression ${CMAKE_DL_LIBS})

add_subdirectory(ipc)
add_subdirectory(texels)
add_subdirectory(vulkan)

if(NOT TESSERA_BUILD_PROGRAMS)
  return()
endif()

add_library(tessera_common STATIC base/command_output.cc)
target_link_libraries(tessera_common
  PUBLIC tessera_base absl::strings absl::str_format absl::flat_hash_map absl::btree)

find_package(ZLIB REQUIRED)
add_library(tessera_trace STATIC format/trace.cc format/trace_writer.cc)
target_link_libraries(tessera_trace PUBLIC tessera_common PRIVATE absl::flat_hash_set ZLIB::ZLIB)

# What every program's main() shares. CLI11 is slow to compile, so it stays behind this library.
find_package(CLI11 REQUIRED)
add_library(tessera_command_line STATIC base/command_line.cc)
target_compile_definitions(tessera_command_line PRIVATE TESSERA_VERSION="${PROJECT_VERSION}")
target_link_libraries(tessera_command_line PUBLIC tessera_common PRIVATE CLI11::CLI11)
