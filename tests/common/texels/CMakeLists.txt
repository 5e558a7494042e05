pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)

tessera_add_test(codec_test
  SOURCES driver_test.cc encoder_test.cc images.cc
  LIBRARIES tessera_gpu_drawing tessera_codec tessera_vulkan_device PkgConfig::highway PkgConfig::stb)
