#pragma once

#include "core/cpu/kernels/vector.h"

// The inner steps in plain code, for any processor and any weights.

namespace tercel::cpu::TERCEL_ISA {

constexpr bool takes_any_weights = true;
constexpr int input_shift = 0, depthwise_input_shift = 0;
constexpr bool splits_even_from_odd = false;
constexpr int panel_vectors = 2, eights_a_step = 1;
constexpr int tile_pixels(int /*vectors*/) { return 2; }

// a * b + c, rounded once.
TERCEL_PORTABLE Vec fused(Vec a, Vec b, Vec c) {
  for (int lane = 0; lane < lanes; ++lane) c[lane] = __builtin_fmaf(a[lane], b[lane], c[lane]);
  return c;
}

inline int place_in_eight(int lane, int k) { return k * lanes + lane; }

// Eight inputs of one pixel, which may lie in two fours.
struct Eight {
  TERCEL_PORTABLE Eight(const uint8_t* first, const uint8_t* second) : fours{first, second} {}
  TERCEL_PORTABLE explicit Eight(const uint8_t* x) : Eight(x, x + 4) {}
  const uint8_t* fours[2];
};

template <class Byte>
TERCEL_PORTABLE Ints load_ints(const Byte* from) {
  Ints values;
  for (int lane = 0; lane < lanes; ++lane) values[lane] = from[lane];  // NOLINT(bugprone-signed-char-misuse): numbers
  return values;
}

// Their weights for one vector of channels. Floats multiply faster than 32-bit integers, and eight products fit one
// exactly.
struct Weights {
  Vec by_input[8];
};
TERCEL_PORTABLE Weights load_weights(const int8_t* from) {
  Weights w;
  TERCEL_UNROLL
  for (int k = 0; k < 8; ++k) w.by_input[k] = __builtin_convertvector(load_ints(from + k * lanes), Vec);
  return w;
}

TERCEL_PORTABLE Ints add_products(Ints sums, const Eight& x, const Weights& w) {
  Vec total{};
  TERCEL_UNROLL
  for (int k = 0; k < 8; ++k) total += w.by_input[k] * static_cast<float>(k < 4 ? x.fours[0][k] : x.fours[1][k - 4]);
  return sums + __builtin_convertvector(total, Ints);
}

// A depthwise convolution's sums for four vectors of one pixel's channels.
class TapSums {
 public:
  TapSums() = default;
  explicit TapSums(const int8_t* /*start*/) : sums_{} {}

  TERCEL_PORTABLE void add(const uint8_t* x, const int8_t* weights) {
    for (int c = 0; c < 4 * lanes; ++c) sums_[c] += static_cast<int16_t>(x[c] * weights[c]);
  }
  TERCEL_PORTABLE Ints vector(int index) const { return load_ints(sums_ + index * lanes); }

 private:
  int32_t sums_[4 * lanes];
};

// To the nearest whole numbers from 0 to 255. Values must be under 2^31.
TERCEL_PORTABLE void round_to_bytes(const Vec (&values)[4], uint8_t* to) {
  constexpr float no_fraction = 1 << 23;
  for (int i = 0; i < 4; ++i) {
    const Vec positive = values[i] > 0 ? values[i] : 0, kept = positive < 255 ? positive : 255;
    const Bytes bytes = narrow(Ints(kept + no_fraction) & 0xff);
    __builtin_memcpy(to + i * lanes, &bytes, lanes);
  }
}

}  // namespace tercel::cpu::TERCEL_ISA
