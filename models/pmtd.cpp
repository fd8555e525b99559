// "Part-based multi-task deep network for autonomous indoor drone navigation". One classifier slides over the left,
// middle and right halves of the trunk's map, and says whether each is free.

#include "models/resnet8.h"

namespace tercel {

std::vector<Tensor> pmtd(const Config& options, const Layers& layers, Tensor images, const std::vector<Head>& heads) {
  constexpr int64_t parts = 3;
  for (const Head& head : heads) {
    if (head.type == Head::Type::classes || head.width() != parts)
      options.fail("type", "each head of pmtd has three labels: for the left, the centre and the right");
  }
  const Tensor map = resnet8_trunk(options, layers, images, {});
  if (map.dim(2) < parts) options.fail("type", "pmtd needs a wider input.size, so that its map has three columns");
  const int64_t stride = std::max<int64_t>(map.dim(2) / 4, 1);
  const ConvLayer classifier{
      .channels = 2, .size = {map.dim(1), map.dim(2) - (parts - 1) * stride}, .window = {.stride = {1, stride}}};
  std::vector<Tensor> outputs;
  for (const Head& head : heads) {
    const Tensor scores = layers.scope("head").conv(head.name, map, classifier);
    outputs.push_back(flatten(slice(scores, -1, 1, 2) - slice(scores, -1, 0, 1)));
  }
  return outputs;
}

}  // namespace tercel
