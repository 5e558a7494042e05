# Calls Vulkan only through loaded pointers, so the client library can use it.
add_library(tessera_vulkan STATIC api.cc buffer.cc descriptor_set.cc physical_device.cc recipes.cc shared_objects.cc)
target_link_libraries(tessera_vulkan PUBLIC tessera_base Vulkan::Headers)

# For programs, which link the system's loader.
if(TESSERA_BUILD_PROGRAMS)
  add_library(tessera_vulkan_device STATIC command_stream.cc instance.cc)
  target_link_libraries(tessera_vulkan_device PUBLIC tessera_vulkan tessera_common Vulkan::Vulkan)
endif()
