#pragma once

#include <functional>

#include "deploy/predict/predictor.h"

namespace tercel {

struct PredictionHooks {
  // These two are called for each sample, from several threads. `see` is given each head's whole output, which is
  // gone once it returns.
  std::function<void(size_t sample, std::span<uint8_t> pixels)> fill;
  std::function<void(size_t sample, std::span<const OutputMap> outputs)> see;
  std::function<void(size_t done)> progress;
};

// What a model said of many samples. Of a segmentation it keeps only each class's share of the pixels, so that its
// memory does not grow with the pictures.
class Predictions {
 public:
  Predictions(Predictor& predictor, size_t count, int threads, const PredictionHooks& hooks);

  const std::vector<Head>& heads() const { return heads_; }
  const Preprocessing& preprocessing() const { return preprocessing_; }
  size_t size() const { return count_; }
  OutputMap of(size_t head, size_t sample) const;

 private:
  struct Kept {
    OutputMap shape;
    std::vector<float> values;
  };

  void keep(size_t head, size_t sample, const OutputMap& output);

  std::vector<Head> heads_;
  Preprocessing preprocessing_;
  size_t count_;
  std::vector<Kept> kept_;
};

}  // namespace tercel
