add_subdirectory(codec)
add_subdirectory(bake)
add_subdirectory(gpu)
add_subdirectory(inspect)
