#pragma once

#include <functional>

#include "core/ops/ops.h"

// Labels are [batch, labels], and NaN marks one that a sample lacks: it adds no loss and no gradient.

namespace tercel {

// From a count over the samples in the graph to that over the whole batch, of which they may be only a part.
using BatchTotal = std::function<Tensor(Tensor count)>;

// These give a loss for each label, as softmax_cross_entropy does.
Tensor squared_error(Tensor prediction, Tensor labels);
Tensor binary_cross_entropy(Tensor logits, Tensor labels);

// Each label's mean over the samples that have it, summed over the labels.
Tensor mean_over_labelled(Tensor losses, Tensor labels, const BatchTotal& total = std::identity());
// DroNet's hard mining: the sum of the `k` largest sample losses, over `k`, even if fewer samples have a label.
Tensor mean_of_hardest(Tensor losses, Tensor k);

}  // namespace tercel
