#pragma once

#include <functional>

#include "deploy/predict/predictor.h"

namespace tercel {

// What a model said of many samples.
class Predictions {
 public:
  // Calls fill(sample, pixels) for each sample, from several threads, and runs the batches.
  Predictions(Predictor& predictor, size_t count, int threads,
              const std::function<void(size_t, std::span<uint8_t>)>& fill,
              const std::function<void(size_t done)>& progress = {});

  const std::vector<Head>& heads() const { return heads_; }
  size_t size() const { return count_; }
  std::span<const float> of(size_t head, size_t sample) const {
    return std::span(values_[head]).subspan(sample * heads_[head].width(), heads_[head].width());
  }

  // [samples, head.width()]
  Array tensor(size_t head) const { return {{static_cast<int64_t>(count_), heads_[head].width()}, values_[head]}; }

 private:
  std::vector<Head> heads_;
  size_t count_;
  std::vector<std::vector<float>> values_;
};

}  // namespace tercel
