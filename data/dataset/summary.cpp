#include "data/dataset/summary.h"

#include <cmath>

namespace tercel {

std::vector<LabelSummary> summarise_labels(const Dataset& dataset, Subset subset) {
  std::vector<LabelSummary> summaries;
  for (size_t label = 0; label < dataset.labels.size(); ++label) {
    LabelSummary summary{.label = dataset.labels[label], .min = NAN, .max = NAN};
    using enum LabelSpec::Kind;
    const LabelSpec::Kind kind = summary.label.kind;
    summary.class_counts.resize(kind == flag || kind == object ? 2 : summary.label.classes.size());
    for (size_t k = 0; kind == mask && k < dataset.train_pixels.size(); ++k) {
      summary.class_counts[k] = (subset == Subset::validation ? 0 : dataset.train_pixels[k]) +
                                (subset == Subset::train ? 0 : dataset.validation_pixels[k]);
    }
    double sum = 0;
    for (size_t i = 0; i < dataset.size(subset); ++i) {
      const double value = dataset.sample(subset, i).labels[label];
      if (std::isnan(value)) continue;
      ++summary.count;
      sum += value;
      summary.min = std::fmin(summary.min, value);
      summary.max = std::fmax(summary.max, value);
      if (!summary.label.is_number() && kind != mask) ++summary.class_counts[static_cast<size_t>(value)];
    }
    summary.mean = summary.count > 0 ? sum / summary.count : NAN;
    summaries.push_back(std::move(summary));
  }
  return summaries;
}

}  // namespace tercel
