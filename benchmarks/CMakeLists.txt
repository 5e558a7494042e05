add_subdirectory(bake)
add_subdirectory(codec)
