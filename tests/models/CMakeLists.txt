tercel_tests(models SOURCES networks_test.cpp USES tercel_train)
