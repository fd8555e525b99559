cmake_minimum_required(VERSION 4.4)
project(Tercel VERSION 0.1.0 LANGUAGES CXX)

option(TERCEL_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TERCEL_WERROR "Treat warnings as errors" OFF)
option(TERCEL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/settings.cmake)
include(cmake/parts.cmake)

add_subdirectory(core)
add_subdirectory(layers)
add_subdirectory(models)
add_subdirectory(data)
add_subdirectory(deploy)
add_subdirectory(train)
add_subdirectory(tools)

if(TERCEL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
