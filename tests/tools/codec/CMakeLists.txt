pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)

tessera_add_test(codec_test
  SOURCES encoder_test.cc images.cc
  LIBRARIES tessera_codec PkgConfig::highway PkgConfig::stb)
