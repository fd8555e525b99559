// Sandler et al., "MobileNetV2: Inverted Residuals and Linear Bottlenecks".

#include "models/mobilenet.h"

namespace tercel {
namespace {

struct Stage {
  int expansion, channels, blocks, stride;
};

constexpr Stage stages[] = {{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                            {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};

}  // namespace

Tensor mobilenet_v2_backbone(const Layers& layers, Tensor images, const MobileNetOptions& options, int output_stride) {
  Tensor x = conv_block(layers.scope("0"), images,
                        {.channels = options.channels(32), .size = 3, .stride = 2, .activation = relu6}, options.style);
  int row = 0, total_stride = 2;
  for (const Stage& stage : stages) {
    for (int block = 0; block < stage.blocks; ++block) {
      const int stride = block == 0 ? stage.stride : 1;
      x = inverted_residual(layers.scope(std::to_string(++row) + ".conv"), x,
                            {.expanded = x.dim(-1) * stage.expansion,
                             .channels = options.channels(stage.channels),
                             .stride = total_stride < output_stride ? stride : 1,
                             .dilation = std::max(total_stride / output_stride, 1),
                             .nests_projection = false},
                            options.style);
      total_stride *= stride;
    }
  }
  return x;
}

std::vector<Tensor> mobilenet_v2(const Config& options, const Layers& layers, Tensor images,
                                 const std::vector<Head>& heads) {
  const auto mobile = MobileNetOptions::read(options, {});
  Tensor x = mobilenet_v2_backbone(layers.scope("features"), images, mobile);
  x = conv_block(layers.scope("features.18"), x,
                 {.channels = std::max<int64_t>(mobile.channels(1280), 1280), .activation = relu6}, mobile.style);
  return dense_heads(layers, dropout(global_average(x), dropout_rate(options, 0.2)), heads);
}

}  // namespace tercel
