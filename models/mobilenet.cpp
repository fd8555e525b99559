#include "models/mobilenet.h"

namespace tercel {

MobileNetOptions MobileNetOptions::read(const Config& options, const BatchNormOptions& batch_norm, bool same_padding) {
  return {.width = options.get("width", 1.0, {0.25, 4}),
          .style = {.same_padding = options.get("same_padding", same_padding),
                    .batch_norm = {.epsilon = options.get("batch_norm_epsilon", batch_norm.epsilon, {1e-12, 1}),
                                   .momentum = options.get("batch_norm_momentum", batch_norm.momentum, {1e-6, 1})},
                    .wide_init = Init::he_fan_out,
                    .other_init = Init::he_fan_out}};
}

int64_t MobileNetOptions::round_channels(double exact) const {
  const int64_t nearest = std::max<int64_t>(std::lround(exact / channel_step) * channel_step, 8);
  return static_cast<double>(nearest) < 0.9 * exact ? nearest + channel_step : nearest;
}

}  // namespace tercel
