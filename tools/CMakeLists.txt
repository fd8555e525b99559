find_package(CLI11 REQUIRED)

add_executable(tercel
  cli/bench.cpp cli/fly.cpp cli/inspect.cpp cli/predict.cpp
  cli/console.cpp cli/drawings.cpp cli/inputs.cpp cli/interrupt.cpp cli/main.cpp cli/results.cpp)
target_link_libraries(tercel PRIVATE tercel_flight CLI11::CLI11)
set_source_files_properties(cli/main.cpp PROPERTIES COMPILE_DEFINITIONS TERCEL_VERSION="${PROJECT_VERSION}")

# The program finds the shipped configs by its own path.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/configs ${PROJECT_BINARY_DIR}/configs SYMBOLIC)
install(TARGETS tercel DESTINATION bin)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/configs DESTINATION share/tercel)

if(TERCEL_RUNTIME_ONLY)
  target_sources(tercel PRIVATE cli/left_out.cpp)
  return()
endif()

target_sources(tercel PRIVATE
  cli/check.cpp cli/demo.cpp cli/eval.cpp cli/export.cpp cli/sim.cpp cli/train.cpp
  cli/bench_training.cpp cli/device.cpp cli/experiments.cpp cli/fly_simulated.cpp cli/flying.cpp cli/keyboard.cpp
  cli/onnx_files.cpp cli/scores.cpp cli/training.cpp)
target_link_libraries(tercel PRIVATE tercel_train tercel_rehearsal)
if(TARGET tercel_mpi)
  add_dependencies(tercel tercel_mpi)
endif()

# For the compiler's warnings and the linters.
add_library(tercel_left_out OBJECT cli/left_out.cpp)
target_link_libraries(tercel_left_out PRIVATE tercel_core)

add_executable(fit_xor examples/fit_xor.cpp)
target_link_libraries(fit_xor PRIVATE tercel_layers)

# The benchmark builds its own copy, for the processor at hand. This one is for the linters.
add_executable(core_peak EXCLUDE_FROM_ALL bench/peak.cpp)
