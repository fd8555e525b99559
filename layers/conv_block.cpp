#include "layers/conv_block.h"

#include <numeric>

namespace tercel {

Tensor conv_block(Layers layers, Tensor x, const ConvBlock& block, const BlockStyle& style, int position) {
  x = layers.conv(std::to_string(position), x,
                  {.channels = block.channels,
                   .size = block.size,
                   .window = style.window(block.size, block.stride, block.dilation, block.groups),
                   .bias = false,
                   .init = block.size > 1 ? style.wide_init : style.other_init});
  return block.activation(layers.batch_norm(std::to_string(position + 1), x, style.batch_norm));
}

ConvBlock depthwise(Tensor x, int size, int stride, int dilation, Nonlinearity activation) {
  return {x.dim(-1), size, stride, dilation, static_cast<int>(x.dim(-1)), activation};
}

Tensor global_average(Tensor x) {
  std::vector<int64_t> spatial_axes(std::max(x.rank() - 2, 0));
  std::iota(spatial_axes.begin(), spatial_axes.end(), 1);
  return mean(x, spatial_axes);
}

}  // namespace tercel
