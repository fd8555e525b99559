#pragma once

#include "core/cpu/kernels/vector.h"

// The inner steps for AVX2 and AVX-512, with or without VNNI. portable.h says what each does.

#ifdef __AVX512F__
#define TERCEL_X86(name) _mm512_##name
#else
#define TERCEL_X86(name) _mm256_##name
#endif

namespace tercel::cpu::TERCEL_ISA {

#ifdef __AVX512F__
using Raw = __m512i;
#else
using Raw = __m256i;
#endif

constexpr bool takes_any_weights = false;
constexpr int input_shift = 0, depthwise_input_shift = 0;
constexpr bool splits_even_from_odd = true;

TERCEL_PORTABLE Raw load_raw(const void* from) {
  Raw value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

TERCEL_PORTABLE Raw repeat_four(const uint8_t* from) {
  int32_t four = 0;
  __builtin_memcpy(&four, from, sizeof four);
  return TERCEL_X86(set1_epi32)(four);
}

TERCEL_PORTABLE Vec fused(Vec a, Vec b, Vec c) { return TERCEL_X86(fmadd_ps)(a, b, c); }

inline int place_in_eight(int lane, int k) { return (k / 4 * lanes + lane) * 4 + k % 4; }

struct Eight {
  TERCEL_PORTABLE Eight(const uint8_t* first, const uint8_t* second)
      : low(repeat_four(first)), high(repeat_four(second)) {}
  TERCEL_PORTABLE explicit Eight(const uint8_t* x) : Eight(x, x + 4) {}
  Raw low, high;
};

struct Weights {
  Raw low, high;
};
TERCEL_PORTABLE Weights load_weights(const int8_t* from) { return {load_raw(from), load_raw(from + sizeof(Raw))}; }

constexpr int panel_vectors = registers / 8;

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
constexpr int tile_pixels(int vectors) { return registers == 16 && vectors == 4 ? 3 : 6; }
constexpr int eights_a_step = 1;

TERCEL_PORTABLE Ints add_products(Ints sums, const Eight& x, const Weights& w) {
  return Ints(TERCEL_X86(dpbusd_epi32)(TERCEL_X86(dpbusd_epi32)(Raw(sums), x.low, w.low), x.high, w.high));
}
#else
// Some sums then live in memory, which costs less than the start and end of more tiles would.
constexpr int tile_pixels(int vectors) { return vectors == 4 ? 4 : 6; }
constexpr int eights_a_step = 2;

// Adding in 16 bits before widening takes five multiplications for sixteen inputs, where the usual way takes eight.
template <class... More>
TERCEL_PORTABLE Ints add_products(Ints sums, const Eight& x, const Weights& w, const More&... more) {
  const auto add = [](Raw total, Raw inputs, Raw weights) TERCEL_INLINE {
    total = TERCEL_X86(add_epi16)(total, TERCEL_X86(maddubs_epi16)(inputs, weights));
#ifndef TERCEL_EMULATED
    asm("" : "+v"(total));  // or GCC would regroup the additions, and run out of registers
#endif
    return total;
  };
  Raw total = add(TERCEL_X86(maddubs_epi16)(x.low, w.low), x.high, w.high);
  if constexpr (sizeof...(more) > 0)
    [&](const Eight& y, const Weights& v)
        TERCEL_INLINE { total = add(add(total, y.low, v.low), y.high, v.high); }(more...);
  return sums + Ints(TERCEL_X86(madd_epi16)(total, TERCEL_X86(set1_epi16)(1)));
}
#endif

// The weights of the even channels have zeros between them, as have those of the odd, so no input is shuffled.
class TapSums {
 public:
  TapSums() = default;
  TERCEL_PORTABLE explicit TapSums(const int8_t* start) : even_(load_raw(start)), odd_(load_raw(start + sizeof(Raw))) {}

  TERCEL_PORTABLE void add(const uint8_t* x, const int8_t* weights) {
    const Raw bytes = load_raw(x);
    const Weights w = load_weights(weights);
    even_ = TERCEL_X86(add_epi16)(even_, TERCEL_X86(maddubs_epi16)(bytes, w.low));
    odd_ = TERCEL_X86(add_epi16)(odd_, TERCEL_X86(maddubs_epi16)(bytes, w.high));
  }

  TERCEL_PORTABLE Ints vector(int index) const {
#ifdef __AVX512F__
    const Ints lane{0, 32, 1, 33, 2, 34, 3, 35, 4, 36, 5, 37, 6, 38, 7, 39};
    return Ints(_mm512_permutex2var_epi16(even_, Raw(lane + 8 * index), odd_)) & 0xffff;
#else
    const Raw both = index % 2 ? _mm256_unpackhi_epi16(even_, odd_) : _mm256_unpacklo_epi16(even_, odd_);
    return Ints(_mm256_cvtepu16_epi32(index < 2 ? _mm256_castsi256_si128(both) : _mm256_extracti128_si256(both, 1)));
#endif
  }

 private:
  Raw even_, odd_;
};

TERCEL_PORTABLE void round_to_bytes(const Vec (&values)[4], uint8_t* to) {
  Raw whole[4];
  TERCEL_UNROLL
  for (int i = 0; i < 4; ++i) whole[i] = TERCEL_X86(cvtps_epi32)(values[i]);
  const Raw packed = TERCEL_X86(packus_epi16)(TERCEL_X86(packs_epi32)(whole[0], whole[1]),
                                              TERCEL_X86(packs_epi32)(whole[2], whole[3]));
#ifdef __AVX512F__
  const Ints ordered =
      __builtin_shufflevector(Ints(packed), Ints{}, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
#else
  const Ints ordered = __builtin_shufflevector(Ints(packed), Ints{}, 0, 4, 1, 5, 2, 6, 3, 7);
#endif
  __builtin_memcpy(to, &ordered, sizeof ordered);
}

}  // namespace tercel::cpu::TERCEL_ISA
