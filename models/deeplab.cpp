// Chen et al.'s DeepLabV3, in the two forms that "Deep Learning on Home Drone" compared.

#include "layers/aspp.h"
#include "models/mobilenet.h"

namespace tercel {
namespace {

constexpr int64_t channels = 256;

// Outputs that only the loss reads. They give the early layers a shorter path to it.
void add_auxiliary_outputs(const Config& options, const Layers& layers, Tensor low, Tensor images,
                           const std::vector<Head>& heads) {
  Tensor x = conv_block(layers.scope("aux_classifier"), low, {.channels = low.dim(-1) / 4, .size = 3});
  x = dropout(x, dropout_rate(options, 0.1, "auxiliary_dropout"));
  for (const Head& head : heads) {
    const std::string name = head.name + ".auxiliary";
    images.graph().output(name, mask_head(layers, name, x, images, head.width()));
  }
}

}  // namespace

// torchvision's, on MobileNetV3-Large.
std::vector<Tensor> deeplab_v3_large(const Config& options, const Layers& layers, Tensor images,
                                     const std::vector<Head>& heads) {
  const BackboneMaps maps =
      mobilenet_v3_backbone(layers.scope("backbone"), images, MobileNetV3::large,
                            MobileNetOptions::read(options, mobilenet_v3_batch_norm), /*dilated=*/true);
  Tensor x = dropout(aspp(layers.scope("classifier.0"), maps.high, channels, {12, 24, 36}), dropout_rate(options, 0.5));
  x = conv_block(layers.scope("classifier"), x, {.channels = channels, .size = 3}, {}, /*position=*/1);
  if (options.get("auxiliary", false)) add_auxiliary_outputs(options, layers, maps.low, images, heads);
  return for_each_head(heads, [&](const Head& head) { return mask_head(layers, head.name, x, images, head.width()); });
}

// TensorFlow's, on MobileNetV2. Its pyramid has no dilated branches.
std::vector<Tensor> deeplab_v2(const Config& options, const Layers& layers, Tensor images,
                               const std::vector<Head>& heads) {
  auto mobile = MobileNetOptions::read(options, {.epsilon = 1e-3}, /*same_padding=*/true);
  mobile.channel_step = 1;  // at half width, 24 channels become 12
  const int stride = options.get("output_stride", 8);
  if (stride != 8 && stride != 16 && stride != 32) options.fail("output_stride", "must be 8, 16 or 32");
  Tensor x = mobilenet_v2_backbone(layers.scope("backbone"), images, mobile, stride);
  x = dropout(aspp(layers.scope("classifier.0"), x, channels, {}), dropout_rate(options, 0.1));
  return for_each_head(heads, [&](const Head& head) {
    return mask_head(layers, head.name, x, images, head.width(), {.grid = ResizeOptions::Grid::corners});
  });
}

}  // namespace tercel
