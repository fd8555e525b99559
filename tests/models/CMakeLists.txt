tercel_tests(models SOURCES layer_list_test.cpp learning_test.cpp networks_test.cpp USES tercel_train)
