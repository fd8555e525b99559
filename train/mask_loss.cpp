#include "train/mask_loss.h"

#include <cmath>

#include "core/ops/ops.h"

namespace tercel {

std::vector<double> balancing_weights(const std::vector<int64_t>& class_pixels, double power) {
  const auto most = static_cast<double>(std::ranges::max(class_pixels));
  std::vector<double> weights(class_pixels.size());
  std::ranges::transform(class_pixels, weights.begin(), [&](int64_t pixels) {
    return pixels > 0 ? std::pow(most / static_cast<double>(pixels), power) : 0;
  });
  return weights;
}

Tensor mask_loss(Graph graph, const Head& head, const std::string& input, const std::vector<double>& class_weights,
                 const BatchTotal& total) {
  constexpr double auxiliary_weight = 0.5;
  const Tensor logits = graph.find_output(head.name);
  const Tensor masks = graph.input(input, {any_batch, logits.dim(1), logits.dim(2), 1});
  Tensor weights = class_weights.empty() ? less(masks, static_cast<double>(head.width())) : Tensor();
  for (size_t k = 0; k < class_weights.size(); ++k) {
    const Tensor of_class = equal(masks, static_cast<double>(k)) * class_weights[k];
    weights = weights ? weights + of_class : of_class;
  }
  Tensor losses = softmax_cross_entropy(logits, masks);
  for (const auto& [name, extra] : graph.outputs()) {
    if (name != head.name + ".auxiliary") continue;
    const Tensor resized = extra.shape() == logits.shape() ? extra : resize_like(extra, masks);
    losses = losses + softmax_cross_entropy(resized, masks) * auxiliary_weight;
  }
  return sum(losses * weights) / maximum(total(sum(weights)), 1e-6);
}

}  // namespace tercel
