#pragma once

#include "layers/inverted_residual.h"
#include "models/heads.h"

// The MobileNets as backbones. Their rows are numbered, and their variables named, as in torchvision.

namespace tercel {

// What a config may change in a MobileNet. Weights work only with the padding and epsilon that they were trained with.
struct MobileNetOptions {
  double width = 1;
  int channel_step = 8;
  BlockStyle style;

  static MobileNetOptions read(const Config& options, const BatchNormOptions& batch_norm, bool same_padding = false);

  // `base` times the width, rounded.
  int64_t channels(int64_t base) const { return round_channels(static_cast<double>(base) * width); }
  // To a multiple of the step that is at least 8, and no more than a tenth below `exact`.
  int64_t round_channels(double exact) const;
};

// Rows 0 to 17. Past `output_stride` a block gives up its stride, and those after it are dilated, as in TensorFlow.
Tensor mobilenet_v2_backbone(const Layers& layers, Tensor images, const MobileNetOptions& options,
                             int output_stride = 32);

enum class MobileNetV3 : uint8_t { large, small };
inline constexpr BatchNormOptions mobilenet_v3_batch_norm{.epsilon = 1e-3, .momentum = 0.01};

struct BackboneMaps {
  Tensor low;   // the first at an eighth of the image's size
  Tensor high;  // the last
};

// If `dilated`, the last stage gives up its stride and is dilated throughout, as in torchvision.
BackboneMaps mobilenet_v3_backbone(const Layers& layers, Tensor images, MobileNetV3 size,
                                   const MobileNetOptions& options, bool dilated);

}  // namespace tercel
