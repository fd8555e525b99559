// Park and Oh's CNN, and their recurrent network, which reads the same convolutions. The widths are our own.

#include "layers/gru.h"
#include "models/heads.h"

namespace tercel {
namespace {

Tensor features(const Layers& layers, Tensor x) {
  const auto convolve = [&](const char* name, Tensor input, int64_t channels) {
    return layers.scope("features").conv(name, input, {.channels = channels, .size = 3, .window = {.pad = 1}});
  };
  // ReLU commutes with a max pool, and after it has a quarter of the work.
  x = relu(max_pool(convolve("conv2", relu(convolve("conv1", x, 16)), 16), 2, {.stride = 2}));
  return relu(max_pool(convolve("conv4", relu(convolve("conv3", x, 32)), 32), 2, {.stride = 2}));
}

int units(const Config& options) { return options.get("units", 100, {1, 16384}); }

}  // namespace

std::vector<Tensor> cnn(const Config& options, const Layers& layers, Tensor images, const std::vector<Head>& heads) {
  return dense_heads(layers, relu(Layers(layers).dense("hidden", features(layers, images), units(options))), heads);
}

std::vector<Tensor> cnn_gru(const Config& options, const Layers& layers, Tensor images,
                            const std::vector<Head>& heads) {
  const Tensor frames = average_pool(features(layers, frames_as_batch(images)), 5, {.stride = 5});
  return dense_heads(layers, gru_layer(layers.scope("gru"), frames, images.dim(1), units(options)), heads);
}

}  // namespace tercel
