#include "layers/aspp.h"

namespace tercel {

Tensor aspp(const Layers& layers, Tensor x, int64_t channels, const std::vector<int>& dilations,
            const BlockStyle& style) {
  std::vector<Tensor> branches;
  branches.reserve(dilations.size() + 2);
  const auto next_branch = [&] { return layers.scope("convs." + std::to_string(branches.size())); };
  branches.push_back(conv_block(next_branch(), x, {.channels = channels}, style));
  for (const int dilation : dilations)
    branches.push_back(conv_block(next_branch(), x, {.channels = channels, .size = 3, .dilation = dilation}, style));
  const Tensor context = conv_block(next_branch(), global_average(x), {.channels = channels}, style, /*position=*/1);
  branches.push_back(resize_like(context, x, {.nearest = true}));
  return conv_block(layers.scope("project"), concat(branches), {.channels = channels}, style);
}

}  // namespace tercel
