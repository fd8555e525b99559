add_library(tercel_cuda_cases STATIC cases.cpp)
target_link_libraries(tercel_cuda_cases PUBLIC tercel_op_cases)

# A library, so that the bodies are optimised as test bodies are not.
add_library(tercel_cuda_host STATIC host_back_end.cpp)
target_link_libraries(tercel_cuda_host PRIVATE tercel_cuda_steps)

tercel_tests(cuda_host SOURCES host_test.cpp USES tercel_cuda_cases tercel_cuda_host)

if(TARGET tercel_cuda)
  target_compile_definitions(cuda_host_tests PRIVATE TERCEL_HAS_CUDA)
  tercel_tests(gpu SOURCES gpu_test.cpp USES tercel_cuda_cases)
  tercel_tests(gpu_network SOURCES network_test.cpp USES tercel_train tercel_op_cases)
  foreach(tests cuda_host gpu gpu_network)
    add_dependencies(${tests}_tests tercel_cuda)
  endforeach()
endif()
