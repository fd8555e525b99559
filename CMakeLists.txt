cmake_minimum_required(VERSION 4.4)
project(Tercel VERSION 0.1.0 LANGUAGES CXX)

option(TERCEL_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TERCEL_RUNTIME_ONLY "Build only predict, bench, inspect and fly, as for a Raspberry Pi" OFF)
option(TERCEL_WERROR "Treat warnings as errors" OFF)
option(TERCEL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/settings.cmake)
include(cmake/parts.cmake)

add_subdirectory(core)
add_subdirectory(data)
add_subdirectory(deploy)
if(TERCEL_RUNTIME_ONLY)
  # With no modules to call the program's symbols, the linker may drop those that it does not use.
  set_target_properties(tercel_core PROPERTIES INTERFACE_LINK_OPTIONS LINKER:--gc-sections)
else()
  add_subdirectory(layers)
  add_subdirectory(models)
  add_subdirectory(train)
endif()
add_subdirectory(tools)

if(TERCEL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
