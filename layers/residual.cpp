#include "layers/residual.h"

namespace tercel {

Tensor preactivated_block(Layers layers, Tensor x, int64_t channels, int stride, const BlockStyle& style) {
  Tensor y = relu(layers.batch_norm("bn1", x, style.batch_norm));
  y = layers.conv("conv1", y,
                  {.channels = channels, .size = 3, .window = style.window(3, stride), .init = style.wide_init});
  y = relu(layers.batch_norm("bn2", y, style.batch_norm));
  y = layers.conv("conv2", y, {.channels = channels, .size = 3, .window = style.window(3, 1), .init = style.wide_init});
  return y +
         layers.conv("shortcut", x,
                     {.channels = channels, .size = 1, .window = style.window(1, stride), .init = style.other_init});
}

}  // namespace tercel
