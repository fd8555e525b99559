tercel_tests(core SOURCES base_test.cpp USES tercel_core)
