add_subdirectory(bake)
add_subdirectory(load)
add_subdirectory(view)
add_subdirectory(ctl)
