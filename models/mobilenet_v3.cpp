// Howard et al., "Searching for MobileNetV3".

#include "models/mobilenet.h"

namespace tercel {
namespace {

struct Row {
  int size, expanded, channels;
  bool excites;
  Nonlinearity activation;
  int stride;
};

// clang-format off
constexpr Row large_rows[] = {
    {3,  16,  16, false, relu,       1},
    {3,  64,  24, false, relu,       2},
    {3,  72,  24, false, relu,       1},
    {5,  72,  40, true,  relu,       2},
    {5, 120,  40, true,  relu,       1},
    {5, 120,  40, true,  relu,       1},
    {3, 240,  80, false, hard_swish, 2},
    {3, 200,  80, false, hard_swish, 1},
    {3, 184,  80, false, hard_swish, 1},
    {3, 184,  80, false, hard_swish, 1},
    {3, 480, 112, true,  hard_swish, 1},
    {3, 672, 112, true,  hard_swish, 1},
    {5, 672, 160, true,  hard_swish, 2},
    {5, 960, 160, true,  hard_swish, 1},
    {5, 960, 160, true,  hard_swish, 1},
};

constexpr Row small_rows[] = {
    {3,  16, 16, true,  relu,       2},
    {3,  72, 24, false, relu,       2},
    {3,  88, 24, false, relu,       1},
    {5,  96, 40, true,  hard_swish, 2},
    {5, 240, 40, true,  hard_swish, 1},
    {5, 240, 40, true,  hard_swish, 1},
    {5, 120, 48, true,  hard_swish, 1},
    {5, 144, 48, true,  hard_swish, 1},
    {5, 288, 96, true,  hard_swish, 2},
    {5, 576, 96, true,  hard_swish, 1},
    {5, 576, 96, true,  hard_swish, 1},
};
// clang-format on

std::vector<Tensor> classifier(const Config& options, const Layers& layers, Tensor images,
                               const std::vector<Head>& heads, MobileNetV3 size, int units) {
  const auto mobile = MobileNetOptions::read(options, mobilenet_v3_batch_norm);
  const Tensor map = mobilenet_v3_backbone(layers.scope("features"), images, size, mobile, /*dilated=*/false).high;
  const Tensor hidden = hard_swish(layers.scope("classifier").dense("0", global_average(map), mobile.channels(units)));
  return dense_heads(layers, dropout(hidden, dropout_rate(options, 0.2)), heads);
}

}  // namespace

BackboneMaps mobilenet_v3_backbone(const Layers& layers, Tensor images, MobileNetV3 size,
                                   const MobileNetOptions& options, bool dilated) {
  Tensor x =
      conv_block(layers.scope("0"), images,
                 {.channels = options.channels(16), .size = 3, .stride = 2, .activation = hard_swish}, options.style);
  Tensor low;
  int index = 0, total_stride = 2;
  using Rows = std::span<const Row>;
  for (const Row& row : size == MobileNetV3::large ? Rows(large_rows) : Rows(small_rows)) {
    total_stride *= row.stride;
    const bool dilates = dilated && total_stride == 32;
    const int64_t expanded = options.channels(row.expanded);
    x = inverted_residual(layers.scope(std::to_string(++index) + ".block"), x,
                          {.expanded = expanded,
                           .channels = options.channels(row.channels),
                           .size = row.size,
                           .stride = dilates ? 1 : row.stride,
                           .dilation = dilates ? 2 : 1,
                           .squeezed = row.excites ? options.round_channels(static_cast<double>(expanded) / 4) : 0,
                           .activation = row.activation},
                          options.style);
    if (!low && total_stride == 8) low = x;
  }
  const ConvBlock last{.channels = 6 * x.dim(-1), .activation = hard_swish};
  return {low, conv_block(layers.scope(std::to_string(index + 1)), x, last, options.style)};
}

std::vector<Tensor> mobilenet_v3_large(const Config& options, const Layers& layers, Tensor images,
                                       const std::vector<Head>& heads) {
  return classifier(options, layers, images, heads, MobileNetV3::large, 1280);
}

std::vector<Tensor> mobilenet_v3_small(const Config& options, const Layers& layers, Tensor images,
                                       const std::vector<Head>& heads) {
  return classifier(options, layers, images, heads, MobileNetV3::small, 1024);
}

}  // namespace tercel
