#include "deploy/predict/predictions.h"

#include "core/base/threads.h"

namespace tercel {

Predictions::Predictions(Predictor& predictor, size_t count, int threads,
                         const std::function<void(size_t, std::span<uint8_t>)>& fill,
                         const std::function<void(size_t)>& progress)
    : heads_(predictor.heads()), count_(count), values_(heads_.size()) {
  std::vector<std::span<uint8_t>> slots(predictor.batch());
  for (size_t first = 0; first < count; first += slots.size()) {
    const auto used = static_cast<int>(std::min(slots.size(), count - first));
    for (int i = 0; i < used; ++i) slots[i] = predictor.pixels(i);
    parallel_for(used, threads, [&](int64_t i) { fill(first + i, slots[i]); });
    predictor.run();
    for (size_t head = 0; head < heads_.size(); ++head) {
      for (int i = 0; i < used; ++i) std::ranges::copy(predictor.output(head, i), std::back_inserter(values_[head]));
    }
    if (progress) progress(first + used);
  }
}

}  // namespace tercel
