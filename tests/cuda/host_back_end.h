#pragma once

#include "core/plan/executable.h"

// The GPU's steps with their bodies run as plain loops, so that they are tested on any machine.

namespace tercel::cuda {

// Every buffer is an allocation of its own, filled with NaN, so a sanitizer sees any index that strays.
std::unique_ptr<Executable> run_in_separate_buffers(const Graph& graph, const CompileOptions& options);

// Buffers share the arena, and steps run as late as their dependencies allow, so a missing one shows.
std::unique_ptr<Executable> run_out_of_order(const Graph& graph, const CompileOptions& options);

// The same, with plain loops for the libraries. The other two have none, so our own kernels do every convolution.
std::unique_ptr<Executable> run_with_libraries(const Graph& graph, const CompileOptions& options);

}  // namespace tercel::cuda
