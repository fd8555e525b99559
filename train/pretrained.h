#pragma once

#include "train/experiment.h"

// Starting from weights that were trained elsewhere.

namespace tercel {

// Completes a config with what the weights that it starts from depend on: an imported model's input section, or a
// MobileNet's epsilon, padding and normalisation.
void adopt_pretrained_settings(const Config& config);

// Loads `train.init` into the model, and refuses a first stage that freezes what that lacks. Returns what the user
// should be told.
std::vector<std::string> load_initial_weights(const TrainOptions& options, const Model& model);

// The experiment's model with the weights of `train.init`, which must supply all of them. A head whose classes are not
// listed has the file's. What the user should be told is added to `notes`.
Model pretrained_model(Experiment experiment, std::vector<std::string>& notes);

}  // namespace tercel
