#pragma once

#include "core/cpu/matrix.h"

// Depthwise convolutions with the windows that MobileNets use, which have kernels of their own.

namespace tercel::cpu {

bool is_depthwise_by_squares(Tensor conv);
void emit_depthwise(Lowering& lowering, Tensor tensor, const ConvPattern& match);
void emit_depthwise_weight_grad(Lowering& lowering, Tensor tensor);

}  // namespace tercel::cpu
