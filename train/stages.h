#pragma once

#include <set>

#include "core/base/config.h"
#include "core/graph/graph.h"

namespace tercel {

// A stretch of a run, with a schedule of its own and a fresh optimiser.
struct Stage {
  int epochs = 1;
  double learning_rate = 0;
  std::vector<std::string> frozen;  // shell patterns
  bool int8 = false;                // it quantises the model, and trains that
};

// `train.stages`, or `plain` alone if there are none; its rate and frozen parts are also a stage's defaults. If
// `train.epochs` is given beside them, they share it in proportion to their own.
std::vector<Stage> read_stages(const Config& train, const Stage& plain);

// The names of the variables that match any of the shell patterns, where "!PATTERN" matches all the others. A
// pattern that matches none is an InputError.
std::set<std::string> matching_variables(const Graph& graph, const std::vector<std::string>& patterns);

// A copy in which the matching parameters are not trained, and batch normalisation whose statistics match runs as in
// inference.
Graph freeze(const Graph& graph, const std::vector<std::string>& patterns);

// Refuses a run whose first stage freezes any of the `untrained` variables. Whatever else there is, that stage trains.
void refuse_frozen_noise(const Graph& graph, const Stage& first, std::vector<std::string> untrained);

}  // namespace tercel
