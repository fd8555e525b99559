#pragma once

#include "data/image/preprocess.h"
#include "data/loader/options.h"
#include "train/optimiser.h"
#include "train/stages.h"
#include "train/task.h"

namespace tercel {

// The config's `train` section.
struct TrainOptions {
  int epochs = 10;  // of all stages together
  int batch = 32;
  int accumulate = 1;  // each process takes its share of a batch in so many parts
  int seed = 0;
  Optimiser optimiser;
  int patience = 0;       // stop after this many epochs with no better validation loss; 0 never stops early
  bool keep_best = true;  // which checkpoint becomes the run's model
  bool tf32 = true;
  fs::path init;
  std::vector<std::string> frozen;
  std::vector<Stage> stages;  // at least one, once read

  static TrainOptions read(const Config& train);
  // With that stage's rate and frozen parts.
  TrainOptions during(const Stage& stage) const;
};

// A whole config, read and checked.
struct Experiment {
  Config config;  // with every default filled in, and every path absolute
  Preprocessing input;
  Task task;
  DataOptions data;
  TrainOptions train;

  // Also builds the network once, so that any fault in the config shows before data is read.
  static Experiment read(const Config& config);

  // With fresh weights, unless it is imported. Until `task` has adopted a data set, a head whose classes are not listed
  // has two, or for segmentation the 21 of Pascal VOC.
  Model build_model() const;
  // Of a model that it has just built: all its variables, or of an imported one those of the new heads.
  std::set<std::string> untrained_variables(const Model& model) const;
  // Refuses, before any data is read, to freeze weights when there is no model to take them from.
  void expect_pretrained_weights() const;
};

// Copies the variables of `source` that `model` has too, in the same shape and meaning, and returns the names of the
// model's other variables. It is an error if there are none to copy.
std::vector<std::string> copy_weights(const Model& source, const Model& model);

}  // namespace tercel
