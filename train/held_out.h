#pragma once

#include <optional>

#include "core/io/model.h"
#include "data/dataset/dataset.h"

// How a model knows its training data again, so that it is never scored on samples that it learnt from.

namespace tercel {

struct ScoredSamples {
  Dataset dataset;            // with every sample as a validation sample
  std::vector<Subset> taken;  // from each path
};

// Takes `subset` of each path. Without one it takes the validation part of a path that brings its own split or that
// the model was trained on, and all of any other.
ScoredSamples samples_to_score(const Model& model, const std::vector<fs::path>& paths, std::optional<Subset> subset);

}  // namespace tercel
