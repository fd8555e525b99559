#pragma once

#include "core/io/model.h"
#include "data/dataset/dataset.h"
#include "layers/losses.h"
#include "train/schedule.h"

namespace tercel {

// DroNet's curve: 0 until the epoch `start`, then 1 - exp(-(epoch - start) / start).
double ramp(int64_t epoch, int start);

struct HeadLoss {
  double weight = 1;
  // The weight follows ramp(epoch, this), which lets the other heads learn first. 0 for no ramp.
  int ramp_epoch = 0;
  // Hard mining: only the worst samples of a batch count, and their number falls from all of them to `hardest` along
  // ramp(epoch - 1, mining_epoch). 0 for none.
  int hardest = 0;
  int mining_epoch = 30;
  // Segmentation: a class weighs its share of the training pixels to the power of minus this.
  double balance = 0;
  std::vector<double> class_weights;  // what follows from that, once the data is known; empty for equal weights
};

// Where a graph sees one of several equal parts of a batch, the parts' losses add up to the batch's.
struct BatchParts {
  int count = 1;
  BatchTotal total = std::identity();
};

// The config's `task` section: what a network's heads predict, and how each is scored in training.
struct Task {
  std::vector<Head> heads;
  std::vector<HeadLoss> losses;  // one for each head

  static Task read(const Config& task);
  // Plain losses, for a model that comes without a config.
  static Task of(const Model& model);

  // The columns that the data must give: each head's labels in turn.
  std::vector<LabelSpec> labels() const;
  // Takes the classes that were found in the data, marks the heads that it has no labels for, and drops the ramps that
  // would leave a head unlearnt. Returns what the user should be told.
  std::vector<std::string> adopt(const Dataset& dataset, int epochs);
  bool has_masks() const;
  // The first epoch in which every head learns.
  int first_full_epoch() const;

  // From each head's values to its output: a sigmoid, a softmax, or nothing.
  void add_outputs(const std::vector<Tensor>& values) const;
  // Appends the loss to a model's graph, with the input "labels": [batch, labels()], NaN where missing. A head
  // of segmentation adds the input "masks": [batch, height, width, 1], with a class or `unlabelled` for each pixel.
  Tensor add_loss(Graph graph, int batch, Schedules& schedules, const BatchParts& parts = {}) const;
};

inline constexpr const char* labels_input = "labels";
inline constexpr const char* masks_input = "masks";

}  // namespace tercel
