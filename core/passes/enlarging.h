#pragma once

#include "core/passes/rewrite.h"
#include "core/passes/uses.h"

namespace tercel {

// A rule of `simplify`. Resizing mixes pixels and a 1x1 convolution mixes channels, so either may go first, and it is
// cheaper to enlarge last. The same goes for a bias, and for the sum of two maps that are enlarged alike.
Tensor enlarge_last(Tensor old, Rewriter& now, const Uses& uses);

}  // namespace tercel
