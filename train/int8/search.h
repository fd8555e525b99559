#pragma once

#include "train/evaluation.h"
#include "train/int8/quantiser.h"

namespace tercel::int8 {

// Up to 128 of the subset, evenly spaced.
Samples calibration_samples(const CachedDataset& data, Subset subset, int threads);

// Every layer that can, calibrated on noise: for timing, since its outputs are of no use on real pictures.
Model quantised_on_noise(Model model, int threads);

// A head's main metric, for a float model and for one made from it.
struct Comparison {
  std::string head, metric;
  double before, after;
  size_t samples = 0;

  // In points of accuracy or IoU. Three percent of an RMSE counts as one.
  double loss() const;
};

class Judge {
 public:
  // It scores on the samples that `tercel eval` would.
  Judge(const Model& model, const std::vector<fs::path>& data, int threads);

  // One for each head that has labels.
  std::vector<Comparison> compare(const Model& other) const;

 private:
  Evaluation evaluate(const Model& model) const;

  int threads_;
  CachedDataset data_;
  Evaluation before_;
};

double worst_loss(const std::vector<Comparison>& scores);

struct Outcome {
  Model model;
  std::vector<Comparison> scores;
  size_t calibration_samples;
  size_t layers;                      // that could run in int8
  std::vector<std::string> in_float;  // those of them that do not
};

// Calibrates on the training part of `data`. While that loses more than `most_loss`, it keeps more of the layers that
// round worst in float, up to half of them. If none passes, the outcome is the one that lost least.
Outcome quantise_within(const Model& source, const std::vector<fs::path>& data, double most_loss, int threads);

}  // namespace tercel::int8
