// Tiny-PULP-Dronet v3, from "Distilling Tiny and Ultra-fast Deep Neural Networks for Autonomous Navigation on
// Nano-UAVs": DroNet at an eighth of the width, with separable convolutions and no shortcuts.

#include "layers/conv_block.h"
#include "models/heads.h"

namespace tercel {

std::vector<Tensor> tiny_dronet(const Config& options, const Layers& layers, Tensor images,
                                const std::vector<Head>& heads) {
  const double width = options.get("width", 1.0, {0.25, 64});
  const auto channels = [&](int base) { return static_cast<int64_t>(std::lround(base * width)); };

  Tensor x =
      conv_block(layers.scope("stem"), images, {.channels = channels(4), .size = 5, .stride = 2, .activation = relu6});
  x = max_pool(x, 2, {.stride = 2});
  int block = 0;
  for (const int base : {4, 8, 16}) {
    const Layers scope = layers.scope("block" + std::to_string(++block));
    const ConvBlock pointwise{.channels = channels(base), .activation = relu6};
    x = conv_block(scope.scope("depthwise1"), x, depthwise(x, 3, 2, 1, relu6));
    x = conv_block(scope.scope("pointwise1"), x, pointwise);
    x = conv_block(scope.scope("depthwise2"), x, depthwise(x, 3, 1, 1, relu6));
    x = conv_block(scope.scope("pointwise2"), x, pointwise);
  }
  x = flatten(dropout(x, dropout_rate(options, 0.5)));
  return for_each_head(heads, [&](const Head& head) {
    return layers.scope("head").conv(head.name, x, {.channels = head.width(), .bias = false});
  });
}

}  // namespace tercel
