add_library(tercel_test_support INTERFACE)
target_compile_definitions(tercel_test_support INTERFACE TERCEL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_library(tercel_op_cases STATIC op_cases.cpp)
target_link_libraries(tercel_op_cases PUBLIC tercel_core)
