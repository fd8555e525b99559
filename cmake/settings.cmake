# Compiler settings and the libraries that several parts use.

# Packaged cross compilers trail by a release.
if(CMAKE_CROSSCOMPILING)
  set(least_gcc 15)
else()
  set(least_gcc 16)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS least_gcc)
  message(FATAL_ERROR "Tercel needs GCC ${least_gcc} or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
    "Name a newer one in CXX, and configure a new folder.")
endif()

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Only the kernels gain from -O3, and they ask for it themselves.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# There are no C++ modules, and scanning for them would keep ccache from working.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_program(CCACHE ccache)
if(CCACHE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE})
endif()

# Options are passed as designated initialisers, where leaving a field out is the point.
set(TERCEL_WARNINGS -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${TERCEL_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${TERCEL_WARNINGS};-fno-math-errno;-fno-semantic-interposition>")

# Some toolchains default to RPATH, which would keep LD_LIBRARY_PATH from choosing another cuDNN.
add_link_options(LINKER:--enable-new-dtags)

if(TERCEL_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${sanitizers};-O1;-g1;-fno-omit-frame-pointer>")
  add_link_options(${sanitizers})
endif()

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(PkgConfig REQUIRED)
