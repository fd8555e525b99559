#pragma once

#include "data/loader/cached_dataset.h"
#include "deploy/predict/predictions.h"
#include "train/metrics.h"
#include "train/training_step.h"

namespace tercel {

struct HeadResult {
  Head head;
  Outcomes outcomes;
  Score score;
};

struct Evaluation {
  Subset subset;
  Predictions predictions;
  std::vector<HeadResult> heads;  // those that have labels here

  // The heads' losses, with the task's weights.
  double loss(const Task& task) const;
  // What chooses the best epoch: the same, with 1 - mIoU for a segmentation, whose loss turns up long before that does.
  double cost(const Task& task) const;
};

// A predictor of whole windows, with a batch that suits the device, and is no larger than `samples`.
Predictor evaluation_predictor(const Model& model, const Hardware& hardware, int64_t samples = max_elements);

// In a team each rank predicts a stretch of the samples, and keeps only those predictions; the lead gets the scores.
Evaluation evaluate_model(Predictor& predictor, const CachedDataset& data, Subset subset, int threads,
                          const Team& team = {});

}  // namespace tercel
