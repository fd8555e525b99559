tercel_tests(core SOURCES base_test.cpp op_table_test.cpp USES tercel_core tercel_op_cases)
