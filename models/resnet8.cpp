#include "models/resnet8.h"

namespace tercel {

Tensor resnet8_trunk(const Config& options, Layers layers, Tensor images, BlockStyle style) {
  const double width = options.get("width", 1.0, {1.0 / 32, 16});
  const auto channels = [&](int base) { return static_cast<int64_t>(std::lround(base * width)); };
  style.batch_norm.momentum = options.get("batch_norm_momentum", style.batch_norm.momentum, {1e-6, 1});

  Tensor x = layers.conv("stem", images,
                         {.channels = channels(32), .size = 5, .window = style.window(5, 2), .init = style.other_init});
  x = max_pool(x, 3, {.stride = 2});
  x = preactivated_block(layers.scope("block1"), x, channels(32), 2, style);
  x = preactivated_block(layers.scope("block2"), x, channels(64), 2, style);
  x = preactivated_block(layers.scope("block3"), x, channels(128), 2, style);
  return dropout(relu(x), dropout_rate(options, 0.5));
}

// PyTorch's conventions, for any heads. They start at zero: with thousands of inputs each, random ones would begin far
// worse than a constant guess.
std::vector<Tensor> resnet8(const Config& options, const Layers& layers, Tensor images,
                            const std::vector<Head>& heads) {
  return dense_heads(layers, resnet8_trunk(options, layers, images, {}), heads, Init::zeros);
}

}  // namespace tercel
