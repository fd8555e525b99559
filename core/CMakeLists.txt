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
    ops/int8.cpp ops/levels.cpp passes/integers.cpp cpu/int8/conv.cpp cpu/int8/packing.cpp cpu/int8/self_check.cpp
    cpu/int8/steps.cpp
    cpu/classes.cpp cpu/lines.cpp cpu/separable.cpp cpu/stem_rows.cpp
    cuda/back_end.cpp
    device_check.cpp program.cpp
  USES fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX
  PRIVATE PkgConfig::xxhash ${CMAKE_DL_LIBS})

# Modules call the program's own copy of Tercel, so a program that links it exports it. See base/module.h.
target_link_options(tercel_core INTERFACE "LINKER:--export-dynamic-symbol=_ZN*6tercel*")
set_source_files_properties(base/module.cpp PROPERTIES COMPILE_DEFINITIONS TERCEL_MODULE_DIR="${PROJECT_BINARY_DIR}")

# The kernels, once for each instruction set. Only these objects get its flags, so one binary runs on any processor.
# Those of int8 must round as their reference does, so they fuse no multiply-add but by name.
function(tercel_kernels space name)
  if(space MATCHES "^int8_")
    add_library(tercel_kernels_${space} OBJECT cpu/int8/kernels/table.cpp)
    target_compile_options(tercel_kernels_${space} PRIVATE -ffp-contract=off)
  else()
    add_library(tercel_kernels_${space} OBJECT cpu/kernels/table.cpp)
    target_compile_options(tercel_kernels_${space} PRIVATE -ffp-contract=fast)
  endif()
  target_include_directories(tercel_kernels_${space} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(tercel_kernels_${space} PRIVATE TERCEL_ISA=${space} TERCEL_ISA_NAME="${name}")
  target_compile_options(tercel_kernels_${space} PRIVATE $<$<NOT:$<BOOL:${TERCEL_SANITIZE}>>:-O3> ${ARGN})
  target_sources(tercel_core PRIVATE $<TARGET_OBJECTS:tercel_kernels_${space}>)
endfunction()
set_source_files_properties(ops/int8.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

tercel_kernels(int8_baseline portable -DTERCEL_PORTABLE_INT8)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
  tercel_kernels(baseline sse2)
  tercel_kernels(avx2 avx2 -mavx2 -mfma)
  tercel_kernels(avx512 avx512 ${avx512})
  tercel_kernels(int8_avx2 avx2 -mavx2 -mfma)
  tercel_kernels(int8_avx2_vnni avx2-vnni -mavx2 -mfma -mavxvnni)
  tercel_kernels(int8_avx512 avx512 ${avx512})
  tercel_kernels(int8_avx512_vnni avx512-vnni ${avx512} -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  tercel_kernels(baseline neon)
  tercel_kernels(int8_neon neon -mtune=cortex-a53)
  tercel_kernels(int8_neon_dot neon-dot -march=armv8.2-a+dotprod -mtune=cortex-a76)
else()
  tercel_kernels(baseline generic)
endif()

add_subdirectory(cuda)
add_subdirectory(onnx)
