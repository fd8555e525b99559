# Builds core/ and its tests for another processor. Their libraries are compiled from the headers and sources that the
# host's packages carry, so the system needs no foreign packages.

cmake_minimum_required(VERSION 4.4)
project(TercelPortability LANGUAGES C CXX)

option(TERCEL_TESTS "Build core's tests too" OFF)
set(TERCEL_WERROR ON)
get_filename_component(PROJECT_SOURCE_DIR ../.. ABSOLUTE)
list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_SOURCE_DIR})

include(${PROJECT_SOURCE_DIR}/cmake/settings.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/parts.cmake)

# After the cross compiler's own folders, so that it finds only other libraries' headers there.
add_compile_options(-idirafter /usr/include)

# pkg_check_modules leaves a target that exists alone.
add_library(PkgConfig::xxhash INTERFACE IMPORTED)
target_compile_definitions(PkgConfig::xxhash INTERFACE XXH_INLINE_ALL)

add_subdirectory(${PROJECT_SOURCE_DIR}/core core)

if(TERCEL_TESTS)
  add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL)
  enable_testing()
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/support support)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/core tests)
endif()
