#pragma once

#include "core/cpu/matrix.h"

// A 3x3 convolution by Winograd's F(4x4, 3x3): 36 products for 16 outputs, where the direct way takes 144.

namespace tercel::cpu {

// For conv or either of its gradients. Where the weights are fixed, the batch size has no say, so that a prediction
// does not depend on it.
bool winograd_wins(const Lowering& lowering, Tensor conv);

void emit_winograd(Lowering& lowering, Tensor tensor, const ConvPattern& match);
void emit_winograd_weight_grad(Lowering& lowering, Tensor tensor);

}  // namespace tercel::cpu
