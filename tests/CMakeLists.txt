find_package(GTest REQUIRED)

add_subdirectory(support)
add_subdirectory(core)
add_subdirectory(layers)
add_subdirectory(models)
add_subdirectory(data)
add_subdirectory(train)
add_subdirectory(tools)
