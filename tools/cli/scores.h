#pragma once

#include "core/base/json.h"
#include "train/evaluation.h"

// How scores are printed.

namespace tercel::cli {

// `metrics` and `baseline`, where the first head to have a metric gives it, and `heads` with each head's own.
Json scores_json(const Evaluation& evaluation);
void print_scores(const Evaluation& evaluation);
void warn_of_poor_scores(const Evaluation& evaluation);

}  // namespace tercel::cli
