#pragma once

#include "core/base/json.h"
#include "train/evaluation.h"

// How scores and predictions are printed.

namespace tercel::cli {

// `metrics` and `baseline`, where the first head to have a metric gives it, and `heads` with each head's own.
Json scores_json(const Evaluation& evaluation);
void print_scores(const Evaluation& evaluation);
void warn_of_poor_scores(const Evaluation& evaluation);

Json skipped_json(const std::vector<Skipped>& skipped);

// A row for each image whose path is not empty. A head of classes gives the likeliest, then "label.class" for each
// probability.
Json predictions_json(const Predictions& predictions, const std::vector<fs::path>& images);
std::string predictions_csv(const Predictions& predictions, const std::vector<fs::path>& images);
// As JSON if the name ends in .json, and otherwise as CSV.
void write_predictions(const fs::path& file, const Predictions& predictions, const std::vector<fs::path>& images);

}  // namespace tercel::cli
