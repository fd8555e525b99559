tercel_tests(deploy SOURCES flight_test.cpp policies_test.cpp safety_test.cpp USES tercel_rehearsal)
