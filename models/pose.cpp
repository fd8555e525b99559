// López García and Martínez Carranza, "A First CNN-based Approach towards Autonomous Flight for Object Lifting". The
// paper does not list the two layers after the backbone; these give its parameter count.

#include "models/mobilenet.h"

namespace tercel {

std::vector<Tensor> pose_net(const Config& options, const Layers& layers, Tensor images,
                             const std::vector<Head>& heads) {
  Tensor x = mobilenet_v2_backbone(layers.scope("backbone"), images, MobileNetOptions::read(options, {}));
  Layers neck = layers.scope("neck");
  x = relu(neck.conv("0", x, {.channels = x.dim(-1), .size = 3, .window = {.pad = 1}}));
  x = conv_block(neck, x, {.channels = x.dim(-1), .size = 3}, {}, /*position=*/2);
  return for_each_head(heads, [&](const Head& head) { return pose_head(layers, head, x); });
}

}  // namespace tercel
