#pragma once

#include "core/cpu/lowering.h"

namespace tercel::cpu {

// Adds the steps that write `tensor` and returns true, if it ends a SeparablePattern that is better done as one.
bool emit_separable(Lowering& lowering, Tensor tensor);

}  // namespace tercel::cpu
