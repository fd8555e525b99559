// The simplest network of Park and Oh, "Vision-Based Obstacle Avoidance for UAVs via Imitation Learning with
// Sequential Neural Networks": three dense layers on the pixels.

#include "models/heads.h"

namespace tercel {

std::vector<Tensor> fcnn(const Config& options, const Layers& layers, Tensor images, const std::vector<Head>& heads) {
  const int units = options.get("units", 100, {1, 16384});
  Tensor x = images;
  for (const char* name : {"hidden1", "hidden2", "hidden3"}) x = relu(Layers(layers).dense(name, x, units));
  return dense_heads(layers, x, heads);
}

}  // namespace tercel
