#pragma once

#include "core/cuda/gpu/libraries.h"

namespace tercel::cuda {

// The fastest of the first few algorithms, which are timed only the first time that `key` is met. The call has run
// once and has been captured once, unless the GPU has no room for its operands. Empty if none works.
std::optional<LibraryCall> choose_algorithm(const ConvProblem& problem, const std::vector<Algorithm>& algorithms,
                                            const std::string& key, cudaStream_t stream);

}  // namespace tercel::cuda
