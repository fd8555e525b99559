#pragma once

#include "core/program.h"

namespace tercel {

// Runs one small step of `graph` in strict float32 on `options.device`, from seeded random inputs and a copy of the
// store, and holds it against the CPU. If they differ it throws an Error that names the first op that does.
//
// The CPU repeats each of the device's kernels from the values that the device gave that kernel. Rounding therefore
// cannot build up, or tip a ReLU or a pool the other way and so change everything after it.
void check_against_cpu(const Graph& graph, const CompileOptions& options, MakeExecutable back_end = nullptr);

}  // namespace tercel
