#pragma once

#include <arm_neon.h>

#include "core/cpu/kernels/vector.h"

// The inner steps for AArch64, with or without the dot product. portable.h says what each does. Both factors of a
// product must have a sign here, so the inputs lose 128.

namespace tercel::cpu::TERCEL_ISA {

constexpr bool takes_any_weights = false;
constexpr int input_shift = 128, depthwise_input_shift = 128;
constexpr bool splits_even_from_odd = false;
constexpr int panel_vectors = 4, eights_a_step = 1;

TERCEL_PORTABLE Vec fused(Vec a, Vec b, Vec c) { return vfmaq_f32(c, a, b); }

struct Weights {
  int8x16_t low, high;
};
TERCEL_PORTABLE Weights load_weights(const int8_t* from) { return {vld1q_s8(from), vld1q_s8(from + 16)}; }

TERCEL_PORTABLE int8x8_t load_signed(const uint8_t* x) { return vreinterpret_s8_u8(vld1_u8(x) ^ 0x80); }
TERCEL_PORTABLE int8x8_t load_signed(const uint8_t* first, const uint8_t* second) {
  uint32_t fours[2];
  __builtin_memcpy(fours, first, 4);
  __builtin_memcpy(fours + 1, second, 4);
  return vreinterpret_s8_u8(vreinterpret_u8_u32(uint32x2_t{fours[0], fours[1]}) ^ 0x80);
}

#ifdef __ARM_FEATURE_DOTPROD
constexpr int tile_pixels(int /*vectors*/) { return 4; }

inline int place_in_eight(int lane, int k) { return (k / 4 * lanes + lane) * 4 + k % 4; }

struct Eight {
  template <class... Places>
  TERCEL_PORTABLE explicit Eight(Places... x) : values(load_signed(x...)) {}
  int8x8_t values;
};

TERCEL_PORTABLE Ints add_products(Ints sums, const Eight& x, const Weights& w) {
  return vdotq_lane_s32(vdotq_lane_s32(sums, w.low, x.values, 0), w.high, x.values, 1);
}
#else
// More would spill, since each takes four registers for its inputs and four for its products.
constexpr int tile_pixels(int /*vectors*/) { return 2; }

// Inputs go in the pairs (0, 2), (1, 3), (4, 6) and (5, 7), so that a 16-bit lane sums only weights that `sum_load`
// bounds.
inline int place_in_eight(int lane, int k) { return (k / 4 * 2 + k % 2) * 8 + lane * 2 + k / 2 % 2; }

struct Eight {
  template <class... Places>
  TERCEL_PORTABLE explicit Eight(Places... x) {
    const int8x8_t order{0, 2, 1, 3, 4, 6, 5, 7}, values = load_signed(x...);
    const int16x4_t paired = vreinterpret_s16_s8(vtbl1_s8(values, order));
    pairs[0] = vreinterpretq_s8_s16(vdupq_lane_s16(paired, 0));
    pairs[1] = vreinterpretq_s8_s16(vdupq_lane_s16(paired, 1));
    pairs[2] = vreinterpretq_s8_s16(vdupq_lane_s16(paired, 2));
    pairs[3] = vreinterpretq_s8_s16(vdupq_lane_s16(paired, 3));
  }
  int8x16_t pairs[4];
};

TERCEL_PORTABLE Ints add_products(Ints sums, const Eight& x, const Weights& w) {
  int16x8_t fours = vmull_s8(vget_low_s8(w.low), vget_low_s8(x.pairs[0]));
  fours = vmlal_high_s8(fours, w.low, x.pairs[1]);
  fours = vmlal_s8(fours, vget_low_s8(w.high), vget_low_s8(x.pairs[2]));
  return vpadalq_s16(sums, vmlal_high_s8(fours, w.high, x.pairs[3]));
}
#endif

class TapSums {
 public:
  TapSums() = default;
  TERCEL_PORTABLE explicit TapSums(const int8_t* start)
      : low_(vreinterpretq_s16_s8(vld1q_s8(start))), high_(vreinterpretq_s16_s8(vld1q_s8(start + 16))) {}

  TERCEL_PORTABLE void add(const uint8_t* x, const int8_t* weights) {
    const int8x16_t bytes = vreinterpretq_s8_u8(vld1q_u8(x) ^ 0x80), w = vld1q_s8(weights);
    low_ = vmlal_s8(low_, vget_low_s8(bytes), vget_low_s8(w));
    high_ = vmlal_high_s8(high_, bytes, w);
  }

  TERCEL_PORTABLE Ints vector(int index) const {
    const uint16x8_t half = vreinterpretq_u16_s16(index < 2 ? low_ : high_);
    return vreinterpretq_s32_u32(index % 2 ? vmovl_high_u16(half) : vmovl_u16(vget_low_u16(half)));
  }

 private:
  int16x8_t low_, high_;
};

TERCEL_PORTABLE void round_to_bytes(const Vec (&values)[4], uint8_t* to) {
  const auto halve = [](Vec a, Vec b) { return vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(a)), vcvtnq_s32_f32(b)); };
  vst1q_u8(to, vqmovun_high_s16(vqmovun_s16(halve(values[0], values[1])), halve(values[2], values[3])));
}

}  // namespace tercel::cpu::TERCEL_ISA
