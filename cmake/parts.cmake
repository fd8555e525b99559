include(GoogleTest)

# tercel_part(NAME SOURCES ... [USES ...] [PRIVATE ...]) makes the library tercel_NAME, also known as Tercel::NAME.
function(tercel_part name)
  cmake_parse_arguments(PART "" "" "SOURCES;USES;PRIVATE" ${ARGN})
  add_library(tercel_${name} STATIC ${PART_SOURCES})
  add_library(Tercel::${name} ALIAS tercel_${name})
  target_compile_features(tercel_${name} PUBLIC cxx_std_23)
  target_include_directories(tercel_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(tercel_${name} PUBLIC ${PART_USES} PRIVATE ${PART_PRIVATE})
endfunction()

# tercel_tests(NAME SOURCES ... USES ...) makes the GoogleTest program NAME_tests and registers its cases.
function(tercel_tests name)
  cmake_parse_arguments(TESTS "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name}_tests ${TESTS_SOURCES})
  target_link_libraries(${name}_tests PRIVATE ${TESTS_USES} tercel_test_support GTest::gmock GTest::gtest_main)
  # Test bodies are slow to optimise and gain nothing from it.
  target_compile_options(${name}_tests PRIVATE -O0)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endfunction()
