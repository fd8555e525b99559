#pragma once

#if defined(TERCEL_PORTABLE_INT8)
#include "core/cpu/int8/kernels/portable.h"
#elif defined(__aarch64__)
#include "core/cpu/int8/kernels/neon.h"
#else
#include "core/cpu/int8/kernels/x86.h"
#endif
#include "core/cpu/int8/kernels.h"

// From sums in registers to stored bytes or floats.

namespace tercel::cpu::TERCEL_ISA {

TERCEL_PORTABLE Ints load(const int32_t* from) { return Ints(load(reinterpret_cast<const float*>(from))); }
TERCEL_PORTABLE Vec to_floats(Ints values) { return __builtin_convertvector(values, Vec); }

// Calls visit(row, vector) for a whole tile, with every index known to the compiler.
template <int rows, int vectors, class Visit>
TERCEL_PORTABLE void for_tile(const Visit& visit) {
  TERCEL_UNROLL
  for (int i = 0; i < rows * vectors; ++i) visit(i / vectors, i % vectors);
}

// Rare, so out of line.
__attribute__((noinline)) inline void copy_few(uint8_t* to, const uint8_t* from, int count) {
  __builtin_memcpy(to, from, count);
}

// What a kernel knows of its ending as it is compiled. Most give bytes and add no residual, and their tiles are too
// short to afford the asking.
struct AnyEnding {
  static constexpr bool is_plain = false;
};
template <Activation fixed>
struct PlainEnding {
  static constexpr bool is_plain = true;
  static constexpr Activation activation = fixed;
};

template <class Call>
TERCEL_PORTABLE void with_ending(const Requantisation& ending, const Call& call) {
  const bool is_plain = ending.bytes && !ending.residual;
  if (is_plain && ending.activation == Activation::none) return call(PlainEnding<Activation::none>());
  if (is_plain && ending.activation == Activation::hard_swish) return call(PlainEnding<Activation::hard_swish>());
  call(AnyEnding());
}

// `offsets` are those of the rows in the output. With `bounded`, the values are known to be under 2^31.
template <class Known, bool bounded = true, int rows, int vectors, class Offset>
TERCEL_PORTABLE void requantise(const Requantisation& ending, Vec (&y)[rows][vectors], const Offset& offsets,
                                int channel) {
  const auto factor = [&](const float* factors, int v) TERCEL_INLINE { return load(factors + channel + v * lanes); };
  const auto activate_all = [&](Activation activation) TERCEL_INLINE {
    if (activation == Activation::none) return;
    for_tile<rows, vectors>([&](int r, int v) TERCEL_INLINE {
      y[r][v] = fused(activate(activation, y[r][v]), factor(ending.after_scale, v), factor(ending.after_zero, v));
    });
  };
  const int room = ending.channels - channel;
  for_tile<rows, vectors>([&](int r, int v) TERCEL_INLINE {
    y[r][v] = fused(y[r][v], factor(ending.multiplier, v), factor(ending.bias, v));
  });
  if constexpr (Known::is_plain) {
    activate_all(Known::activation);
  } else {
    if (ending.residual) {
      for_tile<rows, vectors>([&](int r, int v) TERCEL_INLINE {
        const Vec residual = widen(ending.residual + offsets(r) + channel + v * lanes);
        y[r][v] = fused(residual, factor(ending.residual_scale, v), y[r][v]);
      });
    }
    with_activation(ending.activation, activate_all);
    if (ending.floats) {
      for_tile<rows, vectors>([&](int r, int v) TERCEL_INLINE {
        store(ending.floats + offsets(r) + channel + v * lanes, y[r][v], v == vectors - 1 ? room - v * lanes : lanes);
      });
      return;
    }
  }
  if (!bounded) for_tile<rows, vectors>([&](int r, int v) TERCEL_INLINE { y[r][v] = y[r][v] > 255 ? 255 : y[r][v]; });

  constexpr int count = rows * vectors, length = vectors * lanes;
  const auto round_all = [&](uint8_t* bytes) TERCEL_INLINE {
    TERCEL_UNROLL
    for (int i = 0; i < count; i += 4) {
      const auto nth = [&](int k)
                           TERCEL_INLINE { return y[least(k, count - 1) / vectors][least(k, count - 1) % vectors]; };
      round_to_bytes({nth(i), nth(i + 1), nth(i + 2), nth(i + 3)}, bytes + i * lanes);
    }
  };
  // Two arrays, since the first can stay in registers only while no call sees it.
  if (__builtin_expect(room >= length, 1)) {
    uint8_t bytes[(count + 3) * lanes];
    round_all(bytes);
    TERCEL_UNROLL
    for (int r = 0; r < rows; ++r) __builtin_memcpy(ending.bytes + offsets(r) + channel, bytes + r * length, length);
  } else {
    uint8_t bytes[(count + 3) * lanes];
    round_all(bytes);
    for (int r = 0; r < rows; ++r) copy_few(ending.bytes + offsets(r) + channel, bytes + r * length, room);
  }
}

// Calls call(first channel, Constant<vectors>) for stretches of up to `most` vectors.
template <int most, class Call>
TERCEL_PORTABLE void for_each_stretch(int channels, const Call& call) {
  int channel = 0;
  for (; channel + (most - 1) * lanes < channels; channel += most * lanes) call(channel, Constant<most>());
  if (channel < channels)
    with_constant<most - 1>((channels - channel + lanes - 1) / lanes,
                            [&](auto vectors) TERCEL_INLINE { call(channel, vectors); });
}

// `source(offset, channel)` gives a vector of sums.
template <class Known, int rows, class Source>
__attribute__((noinline)) void requantise_tiles(int64_t first, int64_t last, const Requantisation& shared,
                                                Source source) {
  const Requantisation ending = shared;
  const int64_t stride = ending.channels;
  for (int64_t at = first * stride; at < last * stride; at += rows * stride) {
    for_each_stretch<2>(ending.channels, [&](int channel, auto vectors) TERCEL_INLINE {
      Vec y[rows][vectors];
      for_tile<rows, vectors>([&](int r, int v)
                                  TERCEL_INLINE { y[r][v] = source(at + r * stride, channel + v * lanes); });
      requantise<Known, false>(ending, y, [=](int r) { return at + r * stride; }, channel);
    });
  }
}

template <class Source>
TERCEL_PORTABLE void requantise_rows(int64_t rows, const Requantisation& ending, const Source& source) {
  const int64_t whole = rows / 4 * 4;
  with_ending(ending, [&]<class Known>(Known) { requantise_tiles<Known, 4>(0, whole, ending, source); });
  requantise_tiles<AnyEnding, 1>(whole, rows, ending, source);
}

inline void rescale(const uint8_t* x, const float* zero, int64_t rows, const Requantisation& ending) {
  requantise_rows(rows, ending, [=](int64_t at, int c) TERCEL_INLINE { return widen(x + at + c) - load(zero + c); });
}

inline void quantise(const float* x, int64_t rows, const Requantisation& ending) {
  requantise_rows(rows, ending, [=](int64_t at, int c) TERCEL_INLINE { return load(x + at + c); });
}

}  // namespace tercel::cpu::TERCEL_ISA
