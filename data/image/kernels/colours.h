#pragma once

#include "data/image/kernels/vector.h"

// From resized components, with 8 bits of fraction, to levels from 0 to 255.

namespace tercel::frame::TERCEL_ISA {

// The offsets take 128 levels off, so that every colour that YUV can name fits 16 signed bits.
TERCEL_INLINE Words clamped_level(Words sum) {
  const Signed level = (Signed(sum) >> 6) + 128, positive = level > 0 ? level : 0;
  return Words(positive < 255 ? positive : 255);
}

// From [component][count] to [count][channel]. `colours` is a copy, so that no store can change it.
inline void convert(const Colours colours, const Words* components, int count, Words* levels) {
  const Words *first = components, *second = first + count, *third = second + count;
  const auto& gains = colours.gains;
  const auto offset = [&](int channel) { return Words(Signed{} + colours.offsets[channel]); };
  if (colours.rule == Colours::Rule::copy) {
    for (int c = 0; c < colours.channels; ++c) {
      const Words* source = components + colours.sources[c] * count;
      for (int x = 0; x < count; ++x) levels[x * colours.channels + c] = (source[x] + 128) >> 8;
    }
  } else if (colours.rule == Colours::Rule::sum) {
    for (int x = 0; x < count; ++x) {
      Words sum = offset(0) + weigh(first[x], gains[0][0]);
      if (colours.components == 3) sum += weigh(second[x], gains[0][1]) + weigh(third[x], gains[0][2]);
      levels[x] = clamped_level(sum);
    }
  } else {
    for (int x = 0; x < count; ++x, levels += 3) {
      const Words y = weigh(first[x], gains[0][0]), u = second[x], v = third[x];
      levels[0] = clamped_level(offset(0) + y + weigh(v, gains[0][2]));
      levels[1] = clamped_level(offset(1) + y - weigh(u, gains[1][1]) - weigh(v, gains[1][2]));
      levels[2] = clamped_level(offset(2) + y + weigh(u, gains[2][1]));
    }
  }
}

}  // namespace tercel::frame::TERCEL_ISA
