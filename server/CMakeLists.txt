add_subdirectory(residency)
