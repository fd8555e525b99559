#include "layers/inception.h"

namespace tercel {

Tensor inception(Layers layers, Tensor x, const Inception& widths) {
  const auto branch = [&](const char* name, Tensor input, int64_t channels, int size) {
    return relu(layers.conv(name, input,
                            {.channels = channels, .size = size, .window = {.same = true}, .init = Init::he_normal}));
  };
  std::vector branches{branch("conv1", x, widths.conv1, 1),
                       branch("conv3", branch("reduce3", x, widths.reduce3, 1), widths.conv3, 3)};
  if (widths.conv5 > 0) branches.push_back(branch("conv5", branch("reduce5", x, widths.reduce5, 1), widths.conv5, 5));
  branches.push_back(branch("pool", max_pool(x, 3, {.same = true}), widths.pool, 1));
  return concat(branches);
}

}  // namespace tercel
