#pragma once

#include "core/cuda/problem.h"

namespace tercel::cuda {

// Plain loops in the place of cuDNN and cuBLAS. It throws if the problem breaks the terms on which they are asked.
LibraryCall plain_call(const ConvProblem& problem);

}  // namespace tercel::cuda
