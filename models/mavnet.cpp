// "Learning to Navigate Autonomously in Outdoor Environments: MAVNet". It is GoogLeNet without the 5x5 branches.

#include "layers/inception.h"
#include "models/heads.h"

namespace tercel {

std::vector<Tensor> mavnet(const Config& options, const Layers& layers, Tensor images, const std::vector<Head>& heads) {
  const bool has_5x5 = options.get("branches_5x5", false);
  Tensor x = images;
  const auto convolve = [&](const char* name, int64_t channels, int size, int stride) {
    return layers.scope("stem").conv(
        name, x,
        {.channels = channels, .size = size, .window = {.stride = stride, .same = true}, .init = Init::he_normal});
  };
  const auto pool = [](Tensor map) { return max_pool(map, 3, {.stride = 2, .same = true}); };
  const auto mix = [&](const std::string& name, Inception widths) {
    if (!has_5x5) widths.conv5 = 0;
    return inception(layers.scope("inception" + name), x, widths);
  };

  // ReLU commutes with a max pool, and coming second it lets the convolution and the pool run as one kernel.
  x = response_norm(relu(pool(convolve("conv1", 64, 7, 2))));
  x = relu(convolve("reduce2", 64, 1, 1));
  x = pool(response_norm(relu(convolve("conv2", 192, 3, 1))));
  x = mix("3a", {64, 96, 128, 16, 32, 32});
  x = pool(mix("3b", {128, 128, 192, 32, 96, 64}));
  x = mix("4a", {192, 96, 208, 16, 48, 64});
  x = mix("4b", {160, 112, 224, 24, 64, 64});
  x = mix("4c", {128, 128, 256, 24, 64, 64});
  x = mix("4d", {112, 144, 288, 32, 64, 64});
  x = pool(mix("4e", {256, 160, 320, 32, 128, 128}));
  x = mix("5a", {256, 160, 320, 32, 128, 128});
  x = mix("5b", {384, 192, 384, 48, 128, 128});
  x = average_pool(x, 7, {.same = true});
  return dense_heads(layers, dropout(x, dropout_rate(options, 0.6)), heads);
}

}  // namespace tercel
