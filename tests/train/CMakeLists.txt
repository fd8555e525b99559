tercel_tests(train SOURCES metrics_test.cpp optimiser_test.cpp trainer_test.cpp USES tercel_train)
