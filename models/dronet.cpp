// Loquercio, Maqueda, del Blanco and Scaramuzza, "DroNet: Learning to Fly by Driving". It was written in Keras, whose
// conventions it keeps.

#include "models/resnet8.h"

namespace tercel {

std::vector<Tensor> dronet(const Config& options, const Layers& layers, Tensor images, const std::vector<Head>& heads) {
  const BlockStyle keras{.same_padding = true,
                         .batch_norm = {.epsilon = 1e-3, .momentum = 0.01},
                         .wide_init = Init::he_normal,
                         .other_init = Init::glorot_uniform};
  return dense_heads(layers, resnet8_trunk(options, layers, images, keras), heads, keras.other_init);
}

}  // namespace tercel
