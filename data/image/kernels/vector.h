#pragma once

#include <utility>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

#include "data/image/kernels.h"

// The vectors of the instruction set that this translation unit is built for, and all that is written for each set.

#define TERCEL_UNROLL _Pragma("GCC unroll 26")
#define TERCEL_INLINE inline __attribute__((always_inline))

namespace tercel::frame::TERCEL_ISA {

#if defined(__AVX2__)
constexpr const char* isa_name = "avx2";
constexpr int width = 32;
#else
constexpr const char* isa_name = "baseline";
constexpr int width = 16;
#endif
// AVX2 shuffles within each half of a vector, so the code thinks of a vector as one or two parts of 16 bytes.
constexpr int parts = width / 16;
constexpr int lanes = width / 2;

using Bytes = uint8_t __attribute__((vector_size(width)));
using Words = uint16_t __attribute__((vector_size(width), may_alias));
using Signed = int16_t __attribute__((vector_size(width)));
using Wide = uint32_t __attribute__((vector_size(width)));
using Widest = uint64_t __attribute__((vector_size(width)));
using Part = uint16_t __attribute__((vector_size(16), may_alias));

template <class T>
TERCEL_INLINE T load(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

TERCEL_INLINE int least(int a, int b) { return a < b ? a : b; }
TERCEL_INLINE int most(int a, int b) { return a < b ? b : a; }

// Takes lanes from a and b in turn, from the lower (0) or upper (1) half of each part.
template <int Half, class V>
TERCEL_INLINE V interleave(V a, V b) {
  constexpr int count = width / sizeof a[0], each = count / parts;
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return __builtin_shufflevector(a, b, (I / each * each + Half * each / 2 + I % each / 2 + I % 2 * count)...);
  }(std::make_integer_sequence<int, count>());
}

// The part at `first`, and the one `step` parts on.
TERCEL_INLINE Words join(const Part* first, [[maybe_unused]] int step) {
#ifdef __AVX2__
  return Words(_mm256_set_m128i(__m128i(first[step]), __m128i(*first)));
#else
  return *first;
#endif
}

TERCEL_INLINE Part part_of(Words whole, [[maybe_unused]] int index) {
#ifdef __AVX2__
  return Part(index == 0 ? _mm256_castsi256_si128(__m256i(whole)) : _mm256_extracti128_si256(__m256i(whole), 1));
#else
  return whole;
#endif
}

// 256 times the bytes of one half of each part.
template <int Half>
TERCEL_INLINE Words widen(Bytes pixels) {
  return Words(interleave<Half>(Bytes{}, pixels));
}

// Sums products in 32 bits, and gives the upper 16.
struct WideSum {
  Wide even{}, odd{};

  TERCEL_INLINE void add(Words values, uint16_t weight) {
    even += (Wide(values) & 0xffff) * weight;
    odd += (Wide(values) >> 16) * weight;
  }
  TERCEL_INLINE Words result() const { return Words(even >> 16 | (odd & 0xffff0000)); }
};

// values * weight / 65536, rounded down.
TERCEL_INLINE Words weigh(Words values, uint16_t weight) {
#if defined(__AVX2__)
  return Words(_mm256_mulhi_epu16(__m256i(values), __m256i(Words{} + weight)));
#elif defined(__SSE2__)
  return Words(_mm_mulhi_epu16(__m128i(values), __m128i(Words{} + weight)));
#elif defined(__ARM_NEON)
  const auto low = Words(vmull_n_u16(vget_low_u16(uint16x8_t(values)), weight));
  const auto high = Words(vmull_n_u16(vget_high_u16(uint16x8_t(values)), weight));
  return __builtin_shufflevector(low, high, 1, 3, 5, 7, 9, 11, 13, 15);
#else
  WideSum product;
  product.add(values, weight);
  return product.result();
#endif
}

// sum + weigh(widen<Half>(pixels), weight)
template <int Half>
TERCEL_INLINE Words add_weighed(Words sum, Bytes pixels, uint16_t weight) {
#ifdef __ARM_NEON
  // By the weight's two bytes, which takes three instructions in place of five.
  const uint8x8_t half = Half == 0 ? vget_low_u8(uint8x16_t(pixels)) : vget_high_u8(uint8x16_t(pixels));
  const uint16x8_t whole = vmlal_u8(uint16x8_t(sum), half, vdup_n_u8(weight >> 8));
  return Words(vsraq_n_u16(whole, vmull_u8(half, vdup_n_u8(weight & 0xff)), 8));
#else
  return sum + weigh(widen<Half>(pixels), weight);
#endif
}

// Transposes the 8x8 words in each part.
TERCEL_INLINE void transpose(Words (&rows)[8]) {
  Wide pairs[8];
  Widest fours[8];
  TERCEL_UNROLL for (int i = 0; i < 8; i += 2) {
    pairs[i] = Wide(interleave<0>(rows[i], rows[i + 1]));
    pairs[i + 1] = Wide(interleave<1>(rows[i], rows[i + 1]));
  }
  TERCEL_UNROLL for (int i = 0; i < 4; ++i) {
    const int from = i / 2 * 4 + i % 2;
    fours[2 * i] = Widest(interleave<0>(pairs[from], pairs[from + 2]));
    fours[2 * i + 1] = Widest(interleave<1>(pairs[from], pairs[from + 2]));
  }
  TERCEL_UNROLL for (int i = 0; i < 4; ++i) {
    rows[2 * i] = Words(interleave<0>(fours[i], fours[i + 4]));
    rows[2 * i + 1] = Words(interleave<1>(fours[i], fours[i + 4]));
  }
}

}  // namespace tercel::frame::TERCEL_ISA
