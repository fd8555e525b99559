#pragma once

#include "core/base/json.h"
#include "data/dataset/dataset.h"
#include "deploy/predict/predictions.h"

// How predictions are printed.

namespace tercel::cli {

Json skipped_json(const std::vector<Skipped>& skipped);

// What a prediction was made of. A picture that could not be read has no name.
struct Picture {
  std::string name;
  int width = 0, height = 0;
};

// A row for each picture that has a name, with the columns that docs/commands.md gives.
Json predictions_json(const Predictions& predictions, const std::vector<Picture>& pictures);
std::string predictions_csv(const Predictions& predictions, const std::vector<Picture>& pictures);
// As JSON if the name ends in .json, and otherwise as CSV.
void write_predictions(const fs::path& file, const Predictions& predictions, const std::vector<Picture>& pictures);

}  // namespace tercel::cli
