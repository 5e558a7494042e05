cmake_minimum_required(VERSION 3.25)
project(Tessera VERSION 0.1.0 DESCRIPTION "Virtual-texture residency daemon" LANGUAGES C CXX)

option(TESSERA_BUILD_TESTS "Build the tests and benchmarks" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Vulkan structures are filled with designated initialisers, which leave the other fields zero.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:$<$<COMPILE_LANGUAGE:CXX>:-Wshadow=local>>)
add_link_options(LINKER:--as-needed)
include_directories(${PROJECT_SOURCE_DIR})

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(Vulkan REQUIRED)

# Generated headers, which the linter needs without a whole build.
add_custom_target(tessera_generated)

add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(shaders)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(tools)

if(TESSERA_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
