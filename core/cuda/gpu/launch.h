#pragma once

#include "core/cuda/gpu/runtime.h"
#include "core/cuda/kernels/kernel.h"

namespace tercel::cuda {

void launch_kernel(const Kernel& kernel, cudaStream_t stream);

// Whether this build holds code that the current GPU can run.
bool has_kernels_for_this_gpu();

}  // namespace tercel::cuda
