add_subdirectory(bake)
