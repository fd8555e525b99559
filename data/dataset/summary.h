#pragma once

#include <cstdint>
#include <vector>

#include "data/dataset/dataset.h"

namespace tercel {

struct LabelSummary {
  LabelSpec label;
  int64_t count = 0;                  // samples that have the label
  double min = 0, max = 0, mean = 0;  // NaN when there are none
  std::vector<int64_t> class_counts;  // per class, in pixels for a mask; of 0 and of 1 for a flag; empty for a number
};

// One summary per label, in the data set's order.
std::vector<LabelSummary> summarise_labels(const Dataset& dataset, Subset subset = Subset::all);

}  // namespace tercel
