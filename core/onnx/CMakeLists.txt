if(TERCEL_RUNTIME_ONLY)
  return()
endif()

tercel_part(interchange
  SOURCES
    arithmetic.cpp constants.cpp export.cpp file.cpp import.cpp indexing.cpp layout.cpp matrices.cpp model.cpp
    node.cpp reductions.cpp resize.cpp shapes.cpp windows.cpp
  USES tercel_core)

if(NOT CMAKE_CROSSCOMPILING)
  find_package(Protobuf QUIET)
  find_library(ONNX_LIBRARY onnx_proto)
endif()
if(NOT Protobuf_FOUND OR NOT ONNX_LIBRARY)
  return()
endif()

add_library(tercel_onnx_schema INTERFACE)
target_compile_definitions(tercel_onnx_schema INTERFACE ONNX_ML=1 ONNX_NAMESPACE=onnx)
target_link_libraries(tercel_onnx_schema INTERFACE protobuf::libprotobuf ${ONNX_LIBRARY})

# It takes Tercel's own symbols from the program that loads it.
add_library(tercel_onnx MODULE protobuf.cpp)
target_include_directories(tercel_onnx PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tercel_onnx PRIVATE fmt::fmt tercel_onnx_schema)
set_target_properties(tercel_onnx PROPERTIES CXX_VISIBILITY_PRESET hidden)
add_dependencies(tercel_interchange tercel_onnx)
install(TARGETS tercel_onnx DESTINATION lib/tercel)
