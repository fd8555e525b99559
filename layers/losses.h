#pragma once

#include "core/ops/ops.h"

// Labels are [batch, labels], and NaN marks one that a sample lacks: it adds no loss and no gradient.

namespace tercel {

// These give a loss for each label, as softmax_cross_entropy does.
Tensor squared_error(Tensor prediction, Tensor labels);
Tensor binary_cross_entropy(Tensor logits, Tensor labels);

// Each label's mean over the samples that have it, summed over the labels.
Tensor mean_over_labelled(Tensor losses, Tensor labels);
// DroNet's hard mining: the sum of the `k` largest sample losses, over `k`, even if fewer samples have a label.
Tensor mean_of_hardest(Tensor losses, Tensor k);

}  // namespace tercel
