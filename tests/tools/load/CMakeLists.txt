add_subdirectory(run)
