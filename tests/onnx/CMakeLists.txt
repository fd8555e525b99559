if(NOT TARGET tercel_onnx)
  return()
endif()

tercel_tests(onnx
  SOURCES cli_test.cpp conformance_test.cpp import_test.cpp model_test.cpp
  USES tercel_train tercel_onnx_schema)
target_compile_definitions(onnx_tests PRIVATE TERCEL_PROGRAM="$<TARGET_FILE:tercel>")
add_dependencies(onnx_tests tercel)
