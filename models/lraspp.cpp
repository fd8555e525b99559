// Lite R-ASPP on MobileNetV3, as torchvision builds it and "Deep Learning on Home Drone" flew it.

#include "models/mobilenet.h"

namespace tercel {
namespace {

std::vector<Tensor> lraspp(const Config& options, const Layers& layers, Tensor images, const std::vector<Head>& heads,
                           MobileNetV3 size) {
  constexpr int64_t channels = 128;
  const BackboneMaps maps =
      mobilenet_v3_backbone(layers.scope("backbone"), images, size,
                            MobileNetOptions::read(options, mobilenet_v3_batch_norm), /*dilated=*/true);
  Layers classifier = layers.scope("classifier");
  const Tensor features = conv_block(classifier.scope("cbr"), maps.high, {.channels = channels});
  const Tensor scale = classifier.conv("scale.1", global_average(maps.high), {.channels = channels, .bias = false});
  const Tensor gated = features * sigmoid(scale);
  return for_each_head(heads, [&](const Head& head) {
    // A 1x1 convolution commutes with the resize, and ahead of it has a quarter of the work.
    const Tensor coarse = mask_head(layers, head.name + ".high_classifier", gated, maps.low, head.width());
    const Tensor fine = layers.scope("head").conv(head.name + ".low_classifier", maps.low, {.channels = head.width()});
    return resize_like(fine + coarse, images);
  });
}

}  // namespace

std::vector<Tensor> lraspp_large(const Config& options, const Layers& layers, Tensor images,
                                 const std::vector<Head>& heads) {
  return lraspp(options, layers, images, heads, MobileNetV3::large);
}

std::vector<Tensor> lraspp_small(const Config& options, const Layers& layers, Tensor images,
                                 const std::vector<Head>& heads) {
  return lraspp(options, layers, images, heads, MobileNetV3::small);
}

}  // namespace tercel
