#include "layers/inverted_residual.h"

namespace tercel {

Tensor squeeze_excite(Layers layers, Tensor x, int64_t squeezed, Init init) {
  const Tensor summary = relu(layers.conv("fc1", global_average(x), {.channels = squeezed, .init = init}));
  return x * hard_sigmoid(layers.conv("fc2", summary, {.channels = x.dim(-1), .init = init}));
}

Tensor inverted_residual(const Layers& layers, Tensor x, const InvertedResidual& block, const BlockStyle& style) {
  int parts = 0;
  const auto next_part = [&] { return layers.scope(std::to_string(parts++)); };
  Tensor y = x;
  if (block.expanded != x.dim(-1))
    y = conv_block(next_part(), y, {.channels = block.expanded, .activation = block.activation}, style);
  y = conv_block(next_part(), y, depthwise(y, block.size, block.stride, block.dilation, block.activation), style);
  if (block.squeezed > 0) y = squeeze_excite(next_part(), y, block.squeezed, style.other_init);
  const ConvBlock projection{.channels = block.channels, .activation = linear};
  y = block.nests_projection ? conv_block(next_part(), y, projection, style)
                             : conv_block(layers, y, projection, style, parts);
  return block.stride == 1 && y.shape() == x.shape() ? y + x : y;
}

}  // namespace tercel
