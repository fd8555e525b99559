pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

tercel_part(core
  SOURCES
    base/config.cpp base/crew.cpp base/files.cpp base/json.cpp base/module.cpp base/text.cpp base/threads.cpp
    graph/array.cpp graph/attributes.cpp graph/autograd.cpp graph/evaluate.cpp graph/graph.cpp graph/shape.cpp
    graph/store.cpp
    ops/average_pool.cpp ops/batch_norm.cpp ops/classes.cpp ops/conv.cpp ops/dropout.cpp ops/elementwise.cpp
    ops/leaves.cpp ops/pool.cpp ops/registry.cpp ops/resize.cpp ops/response_norm.cpp ops/shapes.cpp ops/window.cpp
    passes/bind.cpp passes/dense.cpp passes/legalise.cpp passes/recompute.cpp passes/rewrite.cpp passes/simplify.cpp
    passes/enlarging.cpp passes/uses.cpp
    io/graph_json.cpp io/model.cpp io/safetensors.cpp
    plan/formula_group.cpp plan/memory_plan.cpp plan/patterns.cpp plan/plan.cpp
    cpu/chains.cpp cpu/conv.cpp cpu/copies.cpp cpu/depthwise.cpp cpu/elementwise.cpp cpu/executable.cpp cpu/isa.cpp
    cpu/matrix.cpp cpu/normalise.cpp cpu/patches.cpp cpu/pool.cpp cpu/resize.cpp cpu/rounds.cpp cpu/stem.cpp
    cpu/sums.cpp cpu/task_list.cpp cpu/weight_grad.cpp cpu/winograd.cpp
    cpu/classes.cpp cpu/lines.cpp cpu/separable.cpp cpu/stem_rows.cpp
    cuda/back_end.cpp
    device_check.cpp program.cpp
  USES fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX
  PRIVATE PkgConfig::xxhash ${CMAKE_DL_LIBS})

# Modules call the program's own copy of Tercel, so a program that links it exports it. See base/module.h.
target_link_options(tercel_core INTERFACE "LINKER:--export-dynamic-symbol=_ZN*6tercel*")
set_source_files_properties(base/module.cpp PROPERTIES COMPILE_DEFINITIONS TERCEL_MODULE_DIR="${PROJECT_BINARY_DIR}")

# The kernels, once for each instruction set. Only these objects get its flags, so one binary runs on any processor.
function(tercel_kernels space name)
  add_library(tercel_kernels_${space} OBJECT cpu/kernels/table.cpp)
  target_include_directories(tercel_kernels_${space} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(tercel_kernels_${space} PRIVATE TERCEL_ISA=${space} TERCEL_ISA_NAME="${name}")
  target_compile_options(tercel_kernels_${space} PRIVATE $<$<NOT:$<BOOL:${TERCEL_SANITIZE}>>:-O3> -ffp-contract=fast ${ARGN})
  target_sources(tercel_core PRIVATE $<TARGET_OBJECTS:tercel_kernels_${space}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  tercel_kernels(baseline sse2)
  tercel_kernels(avx2 avx2 -mavx2 -mfma)
  tercel_kernels(avx512 avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  tercel_kernels(baseline neon)
else()
  tercel_kernels(baseline generic)
endif()

add_subdirectory(cuda)
add_subdirectory(onnx)
