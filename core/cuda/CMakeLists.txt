if(TERCEL_RUNTIME_ONLY)
  return()
endif()

# Turning a graph into GPU steps needs no CUDA, so that the tests can run those steps on any machine.
add_library(tercel_cuda_steps OBJECT EXCLUDE_FROM_ALL
  choices.cpp conv.cpp dependencies.cpp depthwise.cpp formulas.cpp lowering.cpp memory.cpp pool.cpp problem.cpp
  resized_loss.cpp rows.cpp stem.cpp)
target_link_libraries(tercel_cuda_steps PUBLIC tercel_core)
set_target_properties(tercel_cuda_steps PROPERTIES CXX_VISIBILITY_PRESET hidden)

if(NOT CMAKE_CROSSCOMPILING AND NOT TERCEL_SANITIZE AND (TERCEL_CUDA OR NOT DEFINED TERCEL_CUDA))
  find_package(CUDAToolkit 12.3 QUIET)
  find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
  find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${CUDAToolkit_LIBRARY_DIR} ${CUDAToolkit_BIN_DIR}/..
    PATH_SUFFIXES lib lib64)
endif()
set(found OFF)
if(CUDAToolkit_FOUND AND CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY)
  # nvcc trails GCC, and may refuse the one at hand.
  include(CheckLanguage)
  set(ENV{CUDACXX} ${CUDAToolkit_NVCC_EXECUTABLE})
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    set(found ON)
  else()
    unset(CMAKE_CUDA_COMPILER CACHE)
    message(WARNING "nvcc cannot compile here. Name a GCC that it supports in CUDAHOSTCXX, and set TERCEL_CUDA=ON.")
  endif()
endif()
option(TERCEL_CUDA "Build the CUDA back end" ${found})
if(NOT TERCEL_CUDA)
  return()
elseif(NOT found)
  message(FATAL_ERROR "TERCEL_CUDA needs the CUDA Toolkit 12.3 or later and cuDNN 9, in a native build without sanitizers")
endif()

# Code for sm_80 also runs on sm_86 and sm_89, and the PTX of sm_90 on later cards.
if(NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 CACHE STRING "The GPUs to build for")
endif()
enable_language(CUDA)
# The newest that nvcc 13.0 knows. It binds launch.cu and the headers that it includes.
set(CMAKE_CUDA_STANDARD 20)

# Apart from the rest, since the tests have cuDNN make its plans with no GPU.
add_library(tercel_cudnn OBJECT gpu/cudnn.cpp gpu/runtime.cpp)
target_include_directories(tercel_cudnn PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(tercel_cudnn SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
target_link_libraries(tercel_cudnn PUBLIC fmt::fmt CUDA::cudart_static ${CUDNN_LIBRARY} ${CMAKE_DL_LIBS})
# cuDNN 9 deprecates two attributes whose replacements its early releases lack.
target_compile_options(tercel_cudnn PRIVATE -Wno-deprecated-declarations)
set_target_properties(tercel_cudnn PROPERTIES CXX_VISIBILITY_PRESET hidden)

# It takes Tercel's own symbols from the program that loads it, so it has core's headers but does not link it.
add_library(tercel_cuda MODULE
  gpu/cublas.cpp gpu/executable.cpp gpu/gpu.cpp gpu/inputs.cpp gpu/launch.cu gpu/tuning.cpp
  $<TARGET_OBJECTS:tercel_cuda_steps>)
target_link_libraries(tercel_cuda PRIVATE tercel_cudnn CUDA::cublasLt)
target_compile_options(tercel_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:$<$<BOOL:${TERCEL_WERROR}>:-Werror=all-warnings>>)
set_target_properties(tercel_cuda PROPERTIES CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS tercel_cuda DESTINATION lib/tercel)
