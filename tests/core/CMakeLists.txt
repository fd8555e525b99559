tercel_tests(core SOURCES base_test.cpp graph_test.cpp int8_test.cpp model_test.cpp op_table_test.cpp program_test.cpp USES tercel_core tercel_op_cases)
