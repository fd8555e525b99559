#pragma once

#include <span>

#include "core/io/model.h"

namespace tercel {

struct Metric {
  std::string name;
  double value;
};
using Metrics = std::vector<Metric>;

// A head's outputs beside the truth, for samples that have at least one of its labels.
struct Outcomes {
  std::vector<size_t> samples;  // their places in the data
  std::vector<float> outputs;   // [sample][rows][columns][head.width()]; none for a segmentation
  std::vector<float> truths;    // [sample][head.labels], NaN where missing
  int rows = 1, columns = 1;
};

struct Score {
  // "loss" comes first: the training loss without mining or weights. Then rmse, mae and eva for a regression, and
  // accuracy, f1, precision and recall otherwise. Several labels are pooled; classes are averaged.
  // mask_score.h and pose_score.h give those of maps.
  Metrics metrics;
  // The same for the best constant guess on these samples: the mean of each label, or how often each class occurs.
  Metrics baseline;
  std::vector<double> sample_losses;  // by which the worst are found
  std::vector<int64_t> confusion;     // [actual][predicted], with the classes 0 and 1 for a binary head

  // By its main metric.
  bool beats_baseline(const Head& head) const;
};

// For a head that is no map.
Score score(const Head& head, const Outcomes& outcomes);

// 0 where there is nothing to divide by.
inline double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

// NaN if there is none of that name.
double find_metric(const Metrics& metrics, std::string_view name);
// "rmse", "accuracy", "miou" or "iou".
const char* main_metric(const Head& head);

}  // namespace tercel
