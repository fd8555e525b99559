#pragma once

#include "core/cpu/lowering.h"

namespace tercel::cpu {

// For a tensor that `is_resized_arg_max`.
void emit_resized_classes(Lowering& lowering, Tensor tensor);

}  // namespace tercel::cpu
