// Park and Oh's 3D-CNN: four convolutions over a stack of frames. The widths are our own.

#include "models/heads.h"

namespace tercel {

std::vector<Tensor> cnn3d(const Config& options, const Layers& layers, Tensor images, const std::vector<Head>& heads) {
  Tensor x = images;
  int layer = 0;
  for (const int64_t channels : {8, 16, 32, 32}) {
    x = layers.scope("features")
            .conv("conv" + std::to_string(++layer), x, {.channels = channels, .size = 3, .window = {.pad = 1}});
    // The first pool keeps every frame, and so does any that has only one left.
    const PerAxis pool{layer == 1 || x.dim(1) == 1 ? 1 : 2, 2, 2};
    x = relu(max_pool(x, pool, {.stride = pool}));
  }
  return dense_heads(layers, relu(Layers(layers).dense("hidden", x, options.get("units", 100, {1, 16384}))), heads);
}

}  // namespace tercel
