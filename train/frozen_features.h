#pragma once

#include <memory>
#include <span>

#include "core/program.h"

namespace tercel {

// Remembers what the frozen first layers of a network make of each input, so that they run on it once.
class FrozenFeatures {
 public:
  static constexpr int64_t most_bytes = int64_t{1} << 30;

  // Takes those layers out of `graph`, which gets inputs in their place. If there are none, or the features of so many
  // distinct inputs would not fit, it returns nothing and leaves the graph alone.
  static std::unique_ptr<FrozenFeatures> take_from(Graph& graph, size_t distinct_inputs, const CompileOptions& options);

  FrozenFeatures(const Graph& layers, size_t distinct_inputs, const CompileOptions& options);

  // Fills those inputs of `rest`. Images with the same identity must be the same.
  void write(std::span<const uint8_t> images, std::span<const size_t> identities, Program& rest);

 private:
  void compute(std::span<const uint8_t> images, std::span<const size_t> identities, std::span<const size_t> samples);

  Program program_;
  size_t batch_;
  std::vector<std::vector<float>> known_;  // by identity: its outputs, one after another
};

}  // namespace tercel
