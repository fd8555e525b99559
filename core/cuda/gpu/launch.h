#pragma once

#include "core/cuda/gpu/runtime.h"
#include "core/cuda/kernels/kernel.h"

namespace tercel::cuda {

void launch_kernel(const Kernel& kernel, cudaStream_t stream);

// Starts the GPU, and shows whether this build holds code for it.
cudaError_t load_a_kernel();

}  // namespace tercel::cuda
