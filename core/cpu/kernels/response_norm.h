#pragma once

#include "core/cpu/kernels/vector.h"

namespace tercel::cpu::TERCEL_ISA {

TERCEL_PORTABLE Vec sum_within(int radius, const float* middle) {
  Vec below = load(middle), above{};
  for (int k = 1; k <= radius; ++k) {
    below += load(middle - k);
    above += load(middle + k);
  }
  return below + above;
}

// What is summed over neighbours goes into rows with zeros between them. Each pass covers several rows, since a load
// that straddles two recent stores waits for both.
inline void response_norm(const Rows& rows, const ResponseNorm& shared, float* scratch, float* y) {
  const ResponseNorm norm = shared;
  const int channels = rows.channels, stride = (channels + norm.radius + lanes - 1) / lanes * lanes;
  const int part = (Kernels::response_rows + 1) * stride;
  __builtin_memset(scratch, 0, (2 * part + lanes) * sizeof(float));
  float *squares = scratch + (norm.radius + lanes - 1) / lanes * lanes, *terms = squares + part;
  const float *x = rows.x, *dy = rows.dy;
  for (int64_t first = 0; first < rows.count; first += Kernels::response_rows) {
    const auto pass = [&](const auto& visit) TERCEL_INLINE {
      for (int64_t row = 0; row < Kernels::response_rows && first + row < rows.count; ++row) {
        for (int c = 0; c < channels; c += lanes) visit((first + row) * channels + c, row * stride + c, channels - c);
      }
    };
    pass([&](int64_t at, int64_t padded, int room) { store(squares + padded, load(x + at) * load(x + at), room); });
    pass([&](int64_t at, int64_t padded, int room) {
      const Vec base = norm.bias + norm.alpha * sum_within(norm.radius, squares + padded);
      const Vec scaled = load((dy ? dy : x) + at) * norm.scale(base);
      store(y + at, scaled, room);
      if (dy) store(terms + padded, scaled * load(x + at) / base, room);
    });
    if (!dy) continue;
    pass([&](int64_t at, int64_t padded, int room) {
      store(y + at, load(y + at) - 2 * norm.alpha * norm.beta * load(x + at) * sum_within(norm.radius, terms + padded),
            room);
    });
  }
}

}  // namespace tercel::cpu::TERCEL_ISA
