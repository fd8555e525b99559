tercel_tests(deploy SOURCES autopilot_test.cpp flight_test.cpp policies_test.cpp predictor_test.cpp safety_test.cpp
  USES tercel_rehearsal)
