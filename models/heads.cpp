#include "models/heads.h"

namespace tercel {

std::vector<Tensor> for_each_head(const std::vector<Head>& heads, const std::function<Tensor(const Head&)>& output) {
  std::vector<Tensor> outputs;
  outputs.reserve(heads.size());
  for (const Head& head : heads) outputs.push_back(output(head));
  return outputs;
}

std::vector<Tensor> dense_heads(const Layers& layers, Tensor features, const std::vector<Head>& heads, Init init) {
  return for_each_head(
      heads, [&](const Head& head) { return layers.scope("head").dense(head.name, features, head.width(), init); });
}

Tensor mask_head(const Layers& layers, const std::string& name, Tensor map, Tensor images, int64_t classes,
                 const ResizeOptions& resizing) {
  return resize_like(layers.scope("head").conv(name, map, {.channels = classes}), images, resizing);
}

Tensor pose_head(const Layers& layers, const Head& head, Tensor map) {
  // Few cells hold an object. And from no turn, all samples make for the same one of their equivalent quaternions; from
  // a random start they choose differently, and the network must jump between them.
  const Array start({head.width()}, {0, 0, 0, 0, -4, 1, 0, 0, 0, 1});
  const Tensor cells = layers.scope("head").conv(head.name, map, {.channels = head.width(), .bias = false});
  return cells + map.graph().parameter("head." + head.name + ".bias", start);
}

void expect_label_for_each_part(const Config& options, const std::vector<Head>& heads) {
  for (const Head& head : heads) {
    if (head.type != Head::Type::classes && head.width() == std::ssize(view_parts)) continue;
    options.fail("type", "each head of " + options.require<std::string>("type") +
                             " has three labels: for the left, the centre and the right");
  }
}

Tensor two_way_logit(Tensor scores) { return slice(scores, -1, 1, 2) - slice(scores, -1, 0, 1); }

}  // namespace tercel
