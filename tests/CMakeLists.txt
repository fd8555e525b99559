find_package(GTest REQUIRED)
include(GoogleTest)

add_library(tercel_test_support INTERFACE)
target_compile_definitions(tercel_test_support INTERFACE TERCEL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_subdirectory(core)
add_subdirectory(data)
