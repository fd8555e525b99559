tercel_tests(layers SOURCES blocks_test.cpp losses_test.cpp USES tercel_layers)
