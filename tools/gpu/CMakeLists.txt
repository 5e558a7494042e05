add_library(tessera_gpu_tools STATIC context.cc probe.cc)
tessera_embed_shaders(tessera_gpu_tools probe.comp)
target_link_libraries(tessera_gpu_tools PUBLIC tessera tessera_vulkan_device)

add_library(tessera_gpu_drawing STATIC drawing.cc)
target_link_libraries(tessera_gpu_drawing PUBLIC tessera_gpu_tools)
