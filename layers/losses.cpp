#include "layers/losses.h"

namespace tercel {
namespace {

Tensor present(Tensor labels) { return equal(labels, labels); }

}  // namespace

Tensor squared_error(Tensor prediction, Tensor labels) { return square(gate(prediction - labels, present(labels))); }

Tensor binary_cross_entropy(Tensor logits, Tensor labels) {
  // Cleared first, or the gradient would multiply zero by NaN.
  const Tensor targets = gate(labels, present(labels));
  return gate(softplus(logits) - targets * logits, present(labels));
}

Tensor mean_over_labelled(Tensor losses, Tensor labels, const BatchTotal& total) {
  return sum(losses / maximum(total(sum(present(labels), {0})), 1));
}

Tensor mean_of_hardest(Tensor losses, Tensor k) {
  const Tensor per_sample = losses.dim(1) == 1 ? losses : sum(losses, {1});
  return sum(gate(per_sample, less(descending_rank(per_sample), k))) / k;
}

}  // namespace tercel
