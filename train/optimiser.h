#pragma once

#include "train/schedule.h"

namespace tercel {

// The update rules are PyTorch's. Muon is for the weights of hidden layers, and leaves all else to AdamW.
struct Optimiser {
  enum class Kind : uint8_t { adam, adamw, sgd, muon };

  Kind kind = Kind::adam;
  LearningRate rate;
  double momentum = 0.9;  // also Adam's first beta
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  // Shell patterns for the parameters that decay. With none, those of more than one axis do: no biases or gains.
  std::vector<std::string> decayed;
  double clip_norm = 0;  // of all gradients together; 0 for no limit

  static Optimiser read(const Config& train);

  // Appends the gradients and the update of every parameter to the loss's graph. Its own state is named "optimiser.*".
  void minimise(Tensor loss, Schedules& schedules) const;
  // Sets that state back to what it was before the first step.
  static void forget(Store& store);
};

}  // namespace tercel
