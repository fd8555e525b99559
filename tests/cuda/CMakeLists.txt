add_library(tercel_cuda_cases STATIC cases.cpp)
target_link_libraries(tercel_cuda_cases PUBLIC tercel_op_cases)

add_library(tercel_cuda_networks STATIC networks.cpp)
target_link_libraries(tercel_cuda_networks PUBLIC tercel_train tercel_op_cases)

# A library, so that the bodies are optimised as test bodies are not.
add_library(tercel_cuda_host STATIC host_back_end.cpp host_library.cpp)
target_link_libraries(tercel_cuda_host PRIVATE tercel_cuda_steps)

tercel_tests(cuda_host SOURCES host_network_test.cpp host_test.cpp
  USES tercel_cuda_cases tercel_cuda_host tercel_cuda_networks)

if(TARGET tercel_cuda)
  target_compile_definitions(cuda_host_tests PRIVATE TERCEL_HAS_CUDA)
  tercel_tests(gpu SOURCES gpu_test.cpp USES tercel_cuda_cases)
  tercel_tests(gpu_network SOURCES network_test.cpp USES tercel_cuda_networks)
  tercel_tests(cudnn_plan SOURCES cudnn_plan_test.cpp USES tercel_cuda_networks tercel_cuda_steps tercel_cudnn)
  foreach(tests cuda_host gpu gpu_network)
    add_dependencies(${tests}_tests tercel_cuda)
  endforeach()

  if(CUDA_cuda_driver_LIBRARY MATCHES /stubs/)
    tercel_tests(missing_library SOURCES missing_library_test.cpp USES tercel_core)
    target_compile_definitions(missing_library_tests PRIVATE TERCEL_PROGRAM="$<TARGET_FILE:tercel>"
      TERCEL_STUB_DRIVER="${CUDA_cuda_driver_LIBRARY}" TERCEL_CUDNN="${CUDNN_LIBRARY}")
    add_dependencies(missing_library_tests tercel tercel_cuda)
  endif()
endif()
