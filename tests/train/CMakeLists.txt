tercel_tests(train
  SOURCES
    int8_test.cpp maps_test.cpp metrics_test.cpp optimiser_test.cpp parts_test.cpp pretrained_test.cpp
    sequence_test.cpp trainer_test.cpp
  USES tercel_train tercel_op_cases)
