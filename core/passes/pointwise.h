#pragma once

#include "core/ops/window.h"

namespace tercel {

// Whether each output pixel reads just the input pixel in its own place.
inline bool mixes_no_pixels(const Window& window) {
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.size == 1 && axis.stride == 1 && axis.in == axis.out;
  };
  return is_plain(window.depth) && is_plain(window.height) && is_plain(window.width);
}

// A convolution that is one matrix product over all pixels.
inline bool is_pointwise(Tensor tensor) {
  return tensor.is("conv") && window_of(tensor).groups == 1 && mixes_no_pixels(window_of(tensor));
}

}  // namespace tercel
