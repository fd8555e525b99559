#pragma once

#include "train/metrics.h"

namespace tercel {

struct EpochRecord {
  double learning_rate = 0;  // at its last step
  double train_loss = 0;
  double validation_loss = 0;  // NaN with no validation samples
  double validation_cost = 0;  // likewise; see Evaluation::cost
  bool can_be_best = true;     // not while a head still waits for its ramp
  Metrics metrics;             // named "head.metric"
};

// All that a run must remember besides its variables. It holds no times or paths, so equal runs give equal files.
struct History {
  int64_t step = 0;  // the next one
  uint64_t data_fingerprint = 0;
  double loss_sum = 0;  // over the steps of an unfinished epoch
  std::vector<EpochRecord> epochs;

  // The first with the lowest validation cost, counted from 0; with none to compare, the last.
  size_t best_epoch() const;

  std::string to_json() const;
  static History from_json(std::string_view text);
  std::string to_csv() const;
};

}  // namespace tercel
