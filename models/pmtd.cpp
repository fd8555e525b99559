// "Part-based multi-task deep network for autonomous indoor drone navigation". One classifier slides over the left,
// middle and right halves of the trunk's map, and says whether each is free.

#include "models/resnet8.h"

namespace tercel {

std::vector<Tensor> pmtd(const Config& options, const Layers& layers, Tensor images, const std::vector<Head>& heads) {
  constexpr auto parts = std::ssize(view_parts);
  expect_label_for_each_part(options, heads);
  const Tensor map = resnet8_trunk(options, layers, images, {});
  if (map.dim(2) < parts) options.fail("type", "pmtd needs a wider input.size, so that its map has three columns");
  const int64_t stride = std::max<int64_t>(map.dim(2) / 4, 1);
  const ConvLayer classifier{
      .channels = 2, .size = {map.dim(1), map.dim(2) - (parts - 1) * stride}, .window = {.stride = {1, stride}}};
  return for_each_head(heads, [&](const Head& head) {
    return flatten(two_way_logit(layers.scope("head").conv(head.name, map, classifier)));
  });
}

}  // namespace tercel
