// The two baselines of PMTD-Net's paper: AlexNet's original widths, with no groups and no response normalisation.

#include "models/heads.h"

namespace tercel {
namespace {

Tensor trunk(const Layers& layers, Tensor x) {
  Layers features = layers.scope("features");
  const auto convolve = [&](const char* name, Tensor input, int64_t channels, int size) {
    return features.conv(name, input, {.channels = channels, .size = size, .window = {.pad = size / 2}});
  };
  // ReLU commutes with a max pool, and after it has a quarter of the work.
  const auto pool = [](Tensor map) { return relu(max_pool(map, 3, {.stride = 2})); };
  x = pool(features.conv("0", x, {.channels = 96, .size = 11, .window = {.stride = 4}}));
  x = pool(convolve("3", x, 256, 5));
  x = relu(convolve("6", x, 384, 3));
  x = relu(convolve("8", x, 384, 3));
  return pool(convolve("10", x, 256, 3));
}

Tensor hidden_layers(const Config& options, Layers layers, Tensor x) {
  const int units = options.get("units", 4096, {1, 16384});
  for (const char* name : {"1", "4"}) x = relu(layers.dense(name, dropout(x, dropout_rate(options, 0.5)), units));
  return x;
}

// The left half, the whole squeezed to the same width, and the right half, as three samples for each image.
Tensor three_views(Tensor images) {
  const int64_t height = images.dim(1), width = images.dim(2), half = width / 2;
  const Tensor stacked =
      concat({slice(images, 2, 0, half), resize(images, height, half), slice(images, 2, width - half, width)}, 1);
  return reshape(stacked, {3 * images.dim(0), height, half, images.dim(3)});
}

}  // namespace

std::vector<Tensor> alexnet(const Config& options, const Layers& layers, Tensor images,
                            const std::vector<Head>& heads) {
  expect_label_for_each_part(options, heads);
  if (images.dim(2) < 2) options.fail("type", "alexnet needs a wider input.size, so that it has two halves");
  const Tensor hidden = hidden_layers(options, layers.scope("classifier"), trunk(layers, three_views(images)));
  return for_each_head(heads, [&](const Head& head) {
    return reshape(two_way_logit(layers.scope("head").dense(head.name, hidden, 2)), {images.dim(0), head.width()});
  });
}

// One pass of the trunk, and a classifier of its own for each third of the map.
std::vector<Tensor> alexnet_3fcs(const Config& options, const Layers& layers, Tensor images,
                                 const std::vector<Head>& heads) {
  expect_label_for_each_part(options, heads);
  const Tensor map = trunk(layers, images);
  const int64_t stride = map.dim(2) / 3, width = map.dim(2) - 2 * stride;
  if (stride == 0) options.fail("type", "alexnet-3fcs needs a wider input.size, so that its map has three columns");
  std::array<Tensor, view_parts.size()> hidden;
  for (int64_t part = 0; part < std::ssize(hidden); ++part) {
    hidden[part] = hidden_layers(options, layers.scope("classifier").scope(view_parts[part]),
                                 slice(map, 2, part * stride, part * stride + width));
  }
  return for_each_head(heads, [&](const Head& head) {
    std::vector<Tensor> logits(hidden.size());
    for (size_t part = 0; part < hidden.size(); ++part)
      logits[part] = two_way_logit(layers.scope("head").scope(head.name).dense(view_parts[part], hidden[part], 2));
    return concat(logits);
  });
}

}  // namespace tercel
