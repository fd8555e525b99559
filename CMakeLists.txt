cmake_minimum_required(VERSION 3.22)
project(Tercel VERSION 0.1.0 LANGUAGES CXX)

option(TERCEL_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TERCEL_WERROR "Treat warnings as errors" OFF)
option(TERCEL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/settings.cmake)
include(cmake/parts.cmake)

add_subdirectory(core)
add_subdirectory(data)

if(TERCEL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
