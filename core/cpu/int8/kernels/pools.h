#pragma once

#include "core/cpu/int8/kernels/requantise.h"

namespace tercel::cpu::TERCEL_ISA {

template <int width>
TERCEL_PORTABLE void pool_stretch(const uint8_t* x, const Patch& patch, uint8_t* y, int room) {
  typedef uint8_t Stretch __attribute__((vector_size(width)));  // NOLINT(modernize-use-using): GCC would drop the size
  Stretch most{};
  for (const Segment *segment = patch.segments, *end = segment + patch.segment_count; segment != end; ++segment) {
    Stretch values;
    __builtin_memcpy(&values, x + segment->input, width);
    most = values > most ? values : most;
  }
  if (room >= width) {
    __builtin_memcpy(y, &most, width);
  } else {
    const Stretch spilled = most;
    copy_few(y, reinterpret_cast<const uint8_t*>(&spilled), room);
  }
}

inline void max_pool(const uint8_t* x, int channels, const Patch& shared, uint8_t* y) {
  const Patch patch = shared;
  for (const Pixel *pixel = patch.pixels, *end = pixel + patch.pixel_count; pixel != end; ++pixel) {
    int c = 0;
    for (; c + 4 * lanes <= channels; c += 4 * lanes)
      pool_stretch<4 * lanes>(x + pixel->input + c, patch, y + pixel->output + c, 4 * lanes);
    for (; c < channels; c += 8) pool_stretch<8>(x + pixel->input + c, patch, y + pixel->output + c, channels - c);
  }
}

// `totals` is padded to whole vectors of shorts.
inline void sum_rows(const uint8_t* x, int rows, int channels, uint32_t* totals) {
  using Shorts = uint16_t __attribute__((vector_size(4 * lanes)));
  constexpr int rows_that_fit = 128;
  for (int first = 0; first < rows; first += rows_that_fit) {
    for (int c = 0; c < channels; c += 4 * lanes) {
      Shorts even{}, odd{};
      for (int row = first; row < least(rows, first + rows_that_fit); ++row) {
        Shorts pairs;
        __builtin_memcpy(&pairs, x + int64_t{row} * channels + c, sizeof pairs);
        even += pairs & 0xff;
        odd += pairs >> 8;
      }
      for (int i = 0; i < 2 * lanes; ++i) {
        totals[c + 2 * i] += even[i];
        totals[c + 2 * i + 1] += odd[i];
      }
    }
  }
}

}  // namespace tercel::cpu::TERCEL_ISA
