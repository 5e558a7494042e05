# libtessera links these too: no Abseil, no image decoder, and no thread that outlives a call.
pkg_check_modules(highway REQUIRED IMPORTED_TARGET GLOBAL libhwy)

add_library(tessera_codec STATIC
  bc1_to_bc5_encoder.cc
  bc6h_encoder.cc
  bc7_encoder.cc
  block_decoders.cc
  codec.cc
  palette.cc)
target_link_libraries(tessera_codec PUBLIC tessera_base PRIVATE PkgConfig::highway)
# What remains is plain C++, AVX2, AVX-512 and NEON.
target_compile_definitions(tessera_codec PUBLIC
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
# Fused multiply-adds would round differently from one CPU to the next. Loops over channels must be
# unrolled for their vectors to stay in registers; the linter does not know that parameter.
target_compile_options(tessera_codec PRIVATE -ffp-contract=off -fno-math-errno -O3
  $<$<CXX_COMPILER_ID:GNU>:--param=max-completely-peel-times=8 -Wno-unused-command-line-argument>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # Highway's NEON vectors carry this attribute, and GCC does not give it to the implicit
  # constructors of structures that hold them. No cryptographic instruction is used.
  target_compile_options(tessera_codec PRIVATE -march=armv8-a+crypto)
endif()

add_library(tessera_texels STATIC
  image_source.cc
  layer_stream.cc
  mips/coverage.cc
  mips/mip_chain.cc
  mips/pixel_converter.cc
  page_file_levels.cc
  pages/edge_block.cc
  pages/page_cutter.cc
  pages/row_window.cc
  pixel.cc
  pixel_texture.cc
  workers.cc)
target_link_libraries(tessera_texels PUBLIC tessera_codec)
target_compile_options(tessera_texels PRIVATE -ffp-contract=off)
