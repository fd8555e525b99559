#pragma once

#include "train/int8/calibration.h"

namespace tercel::int8 {

// Turns a float graph into an int8 one, with the same inputs and outputs. The same samples give the same bytes.
class Quantiser {
 public:
  Quantiser(const Graph& graph, const Samples& samples);

  // The convolutions that can run in int8.
  const std::set<int>& layers() const { return network_.convolutions(); }
  std::string name_of(int layer) const;

  // With only the `chosen` layers in int8. One `for_training` leaves its weights unrounded, and with room to grow.
  Graph quantise(const std::set<int>& chosen, bool for_training = false) const;

 private:
  Network network_;
  std::map<int, Statistics> statistics_;
};

// Refuses a graph that is int8 already, or has no layer that could be.
void expect_layers(const Graph& graph);

// Shell patterns for the parameters of an int8 graph that stand for these variables of its float one.
std::vector<std::string> counterparts(const Graph& graph, const std::set<std::string>& names);

}  // namespace tercel::int8
