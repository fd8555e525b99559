#pragma once

#include <cstdint>
#if defined(__AVX2__) && !defined(TERCEL_EMULATED)
#include <immintrin.h>
#endif

#include "core/cpu/kernels.h"

// The vector type of the instruction set that this translation unit is built for. Code in this folder calls only
// what is in its own namespace or always inlined: a shared inline function would be compiled with these flags too,
// and the linker might keep that copy for everyone.

#define TERCEL_UNROLL _Pragma("GCC unroll 25")
#define TERCEL_INLINE __attribute__((always_inline))

namespace tercel::cpu::TERCEL_ISA {

#if defined(__AVX512F__)
constexpr int lanes = 16;
#elif defined(__AVX2__)
constexpr int lanes = 8;
#else
constexpr int lanes = 4;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int registers = 32;
#else
constexpr int registers = 16;
#endif

using Vec = float __attribute__((vector_size(lanes * 4)));
using Ints = int32_t __attribute__((vector_size(lanes * 4)));
using Bytes = uint8_t __attribute__((vector_size(lanes)));

TERCEL_PORTABLE int least(int a, int b) { return a < b ? a : b; }

TERCEL_PORTABLE Vec splat(float value) { return value - Vec{}; }

TERCEL_PORTABLE Vec load(const float* from) {
  Vec value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

TERCEL_PORTABLE void store(float* to, Vec value) { __builtin_memcpy(to, &value, sizeof value); }

// Keeps GCC from loading a value again at each of its uses.
TERCEL_PORTABLE Vec in_register(Vec value) {
#ifdef __x86_64__
  asm("" : "+v"(value));
#endif
  return value;
}

// Keeps GCC from working out ahead, and spilling, every address that follows from this one.
template <class T>
TERCEL_PORTABLE T* opaque(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

#ifdef __AVX512F__
constexpr bool has_masked_store = true;

// Stores no more than `room` lanes.
TERCEL_PORTABLE void store(float* to, Vec value, int room) {
  _mm512_mask_storeu_ps(to, static_cast<__mmask16>((1U << least(room, lanes)) - 1), value);
}
#else
// AVX2's is slower on AMD's processors than a loop.
constexpr bool has_masked_store = false;

// Out of line, so that the rare case costs its callers no registers.
__attribute__((noinline)) inline void store_part(float* to, Vec value, int count) {
  for (int lane = 0; lane < count; ++lane) to[lane] = value[lane];
}

TERCEL_PORTABLE void store(float* to, Vec value, int room) {
  if (__builtin_expect(room >= lanes, 1)) {
    store(to, value);
  } else if (lanes > 4 && room == 4) {
    __builtin_memcpy(to, &value, 4 * sizeof(float));
  } else {
    store_part(to, value, room);
  }
}
#endif

// The low byte of each lane. GCC would convert a wide vector piece by piece.
TERCEL_PORTABLE Bytes narrow(Ints values) {
#if defined(__AVX512F__)
  return Bytes(_mm512_maskz_cvtepi32_epi8(0xffff, __m512i(values)));
#elif defined(__AVX2__)
  const auto halves =
      _mm_packus_epi32(_mm256_castsi256_si128(__m256i(values)), _mm256_extracti128_si256(__m256i(values), 1));
  return Bytes(_mm_cvtsi128_si64(_mm_packus_epi16(halves, halves)));
#else
  return __builtin_convertvector(values, Bytes);
#endif
}

TERCEL_PORTABLE Vec widen(const uint8_t* from) {
  Bytes bytes;
  __builtin_memcpy(&bytes, from, sizeof bytes);
#if defined(__AVX512F__)
  return __builtin_convertvector(Ints(_mm512_maskz_cvtepu8_epi32(0xffff, __m128i(bytes))), Vec);
#elif defined(__AVX2__)
  return __builtin_convertvector(Ints(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(int64_t(bytes)))), Vec);
#else
  return __builtin_convertvector(__builtin_convertvector(bytes, Ints), Vec);
#endif
}

TERCEL_PORTABLE float sum_lanes(Vec value) {
  float total = 0;
  for (int lane = 0; lane < lanes; ++lane) total += value[lane];
  return total;
}

// Takes its turn at a Lookahead, for as long as it lives.
class Fetcher {
 public:
  // Memory gives about three bytes in the time of one multiply-add of vectors.
  TERCEL_PORTABLE Fetcher(Lookahead* ahead, int vectors_a_fetch, const void* in_cache)
      : next_(static_cast<const char*>(in_cache)) {
    if (!ahead || ahead->span == ahead->end) return;
    ahead_ = ahead;
    next_ = ahead->span->next;
    step_ = least(3 * vectors_a_fetch, 64);
  }
  Fetcher(const Fetcher&) = delete;
  Fetcher& operator=(const Fetcher&) = delete;
  TERCEL_PORTABLE ~Fetcher() {
    if (!ahead_) return;
    ahead_->span->next = next_;
    if (next_ >= ahead_->span->end) ++ahead_->span;
  }

  TERCEL_PORTABLE void fetch() {
    __builtin_prefetch(next_, 0, 2);
    next_ += step_;
  }

 private:
  Lookahead* ahead_ = nullptr;
  const char* next_;
  int64_t step_ = 0;
};

template <int number>
struct Constant {
  static constexpr int value = number;
  constexpr operator int() const { return value; }
};

// Calls call(Constant<count>) for a count from 1 to `most`, which turns a remainder into a tile size.
template <int most, class Call>
TERCEL_PORTABLE void with_constant(int count, const Call& call) {
  if constexpr (most > 1) {
    if (count < most) return with_constant<most - 1>(count, call);
  }
  call(Constant<most>());
}

template <Activation activation>
struct FixedActivation {
  constexpr operator Activation() const { return activation; }
};

// Calls call(the activation, as a constant), so that no loop inside has to ask which it is.
template <class Call>
TERCEL_PORTABLE void with_activation(Activation activation, const Call& call) {
  switch (activation) {
    case Activation::relu: return call(FixedActivation<Activation::relu>());
    case Activation::relu6: return call(FixedActivation<Activation::relu6>());
    case Activation::hard_swish: return call(FixedActivation<Activation::hard_swish>());
    default: return call(FixedActivation<Activation::none>());
  }
}

}  // namespace tercel::cpu::TERCEL_ISA
