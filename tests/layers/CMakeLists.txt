tercel_tests(layers SOURCES losses_test.cpp USES tercel_layers)
