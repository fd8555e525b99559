tercel_tests(tools SOURCES cli_test.cpp int8_test.cpp ranks_test.cpp tasks_test.cpp USES tercel_image)
target_compile_definitions(tools_tests PRIVATE TERCEL_PROGRAM="$<TARGET_FILE:tercel>" TERCEL_MPIEXEC="${MPIEXEC_EXECUTABLE}")
add_dependencies(tools_tests tercel)

add_test(NAME Example.FitsXor COMMAND fit_xor)
set_tests_properties(Example.FitsXor PROPERTIES PASS_REGULAR_EXPRESSION "^loss 0\\.0000")
