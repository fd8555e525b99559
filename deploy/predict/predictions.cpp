#include "deploy/predict/predictions.h"

#include "core/base/threads.h"
#include "deploy/predict/decode.h"

namespace tercel {

Predictions::Predictions(Predictor& predictor, size_t count, int threads, const PredictionHooks& hooks)
    : heads_(predictor.heads()), preprocessing_(predictor.preprocessing()), count_(count) {
  std::vector<std::span<uint8_t>> slots(predictor.batch());
  std::vector<std::vector<OutputMap>> outputs(slots.size(), std::vector<OutputMap>(heads_.size()));
  for (size_t first = 0; first < count; first += slots.size()) {
    const auto used = static_cast<int>(std::min(slots.size(), count - first));
    for (int i = 0; i < used; ++i) slots[i] = predictor.pixels(i);
    parallel_for(used, threads, [&](int64_t i) { hooks.fill(first + i, slots[i]); });
    predictor.run();
    for (size_t head = 0; head < heads_.size(); ++head) {
      for (int i = 0; i < used; ++i) outputs[i][head] = predictor.map(head, i);
      if (first > 0) continue;
      OutputMap shape = outputs[0][head];
      if (heads_[head].type == Head::Type::segmentation) shape = {.channels = shape.channels};
      kept_.push_back({shape, std::vector<float>(count * shape.size())});
    }
    parallel_for(used, threads, [&](int64_t i) {
      for (size_t head = 0; head < heads_.size(); ++head) keep(head, first + i, outputs[i][head]);
      if (hooks.see) hooks.see(first + i, outputs[i]);
    });
    if (hooks.progress) hooks.progress(first + used);
  }
}

void Predictions::keep(size_t head, size_t sample, const OutputMap& output) {
  const size_t size = kept_[head].shape.size();
  const std::span place = std::span(kept_[head].values).subspan(sample * size, size);
  if (heads_[head].type == Head::Type::segmentation) return class_shares(output, place);
  std::ranges::copy(output.values, place.begin());
}

OutputMap Predictions::of(size_t head, size_t sample) const {
  OutputMap output = kept_.at(head).shape;
  output.values = std::span(kept_[head].values).subspan(sample * output.size(), output.size());
  return output;
}

}  // namespace tercel
