#pragma once

#include "core/base/random.h"
#include "core/ops/ops.h"

namespace tercel {

enum class Init : uint8_t {
  fan_in_uniform,  // PyTorch's default: weights and biases within 1 / sqrt(fan in)
  glorot_uniform,  // Keras's default, with zero biases
  he_normal,       // with zero biases
  he_fan_out,      // the same by fan out, as torchvision starts its MobileNets
  zeros,
};

struct ConvLayer {
  int64_t channels = 1;
  PerAxis size = 1;
  WindowOptions window;
  bool bias = true;
  Init init = Init::fan_in_uniform;
};

// Adds layers to a graph, and gives their variables dotted names: "block1.conv2.weight". A variable's first values
// depend only on the seed and its name, so changing one layer leaves the others as they were. Using a name twice
// shares the weights.
class Layers {
 public:
  Layers(const Graph& graph, uint64_t seed) : graph_(graph), random_(seed) {}

  // Layers whose names start with "name.".
  Layers scope(const std::string& name) const;

  Tensor conv(const std::string& name, Tensor x, const ConvLayer& layer);
  // Flattens x first.
  Tensor dense(const std::string& name, Tensor x, int64_t units, Init init = Init::fan_in_uniform);
  Tensor batch_norm(const std::string& name, Tensor x, const BatchNormOptions& options = {});

 private:
  Graph graph_;
  Random random_;
  std::string prefix_;
};

}  // namespace tercel
