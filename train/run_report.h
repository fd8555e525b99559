#pragma once

#include "train/evaluation.h"
#include "train/history.h"

namespace tercel {

// A run's report.html: scores beside a constant guess, curves, and the worst samples as the network saw them.
std::string run_report(const Experiment& experiment, const Model& model, const CachedDataset& data,
                       const History& history, size_t kept_epoch, const Evaluation& evaluation, Predictor& predictor);

}  // namespace tercel
