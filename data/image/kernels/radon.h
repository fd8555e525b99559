#pragma once

#include "data/image/kernels/vector.h"

namespace tercel::frame::TERCEL_ISA {

using Floats = float __attribute__((vector_size(width), may_alias));
using Ints = int32_t __attribute__((vector_size(width), may_alias));
constexpr int float_lanes = width / 4;
constexpr int in_eight = 8 / float_lanes;

TERCEL_INLINE const Floats* vectors_of(const Eight& eight) { return reinterpret_cast<const Floats*>(eight.of); }
TERCEL_INLINE Floats* vectors_of(Eight& eight) { return reinterpret_cast<Floats*>(eight.of); }

inline void project(const Eight* points, const RayTerm* terms, const int* ray_ends, int rays, Eight* out) {
  const RayTerm* term = terms;
  for (int ray = 0; ray < rays; ++ray) {
    Floats sums[in_eight][ray_sums] = {};
    for (const RayTerm* end = terms + ray_ends[ray]; term != end; term += ray_sums) {
      TERCEL_UNROLL for (int i = 0; i < ray_sums; ++i) {
        TERCEL_UNROLL for (int v = 0; v < in_eight; ++v) sums[v][i] +=
            vectors_of(points[term[i].source])[v] * term[i].weight;
      }
    }
    TERCEL_UNROLL for (int v = 0; v < in_eight; ++v) vectors_of(out[ray])[v] =
        sums[v][0] + sums[v][1] + (sums[v][2] + sums[v][3]);
  }
}

inline void filter(const float* projections, const float* ramp, int bins, float* filtered) {
  constexpr int together = padded_angles / 8;
  for (int first = 0; first < padded_angles; first += together * float_lanes) {
    const auto values = [&](int bin, int i) {
      return load<Floats>(projections + bin * padded_angles + first + i * float_lanes);
    };
    // Bins of one parity read only those of the other, which then stay in the cache.
    for (int parity = 0; parity < 2; ++parity) {
      for (int bin = parity; bin < bins; bin += 2) {
        Floats sums[together];
        TERCEL_UNROLL for (int i = 0; i < together; ++i) sums[i] = values(bin, i) * ramp[0];
        for (int from = 1 - parity; from < bins; from += 2) {
          TERCEL_UNROLL for (int i = 0; i < together; ++i) sums[i] += values(from, i) * ramp[from - bin];
        }
        TERCEL_UNROLL for (int i = 0; i < together; ++i) {
          const Floats sum = sums[i];
          __builtin_memcpy(filtered + bin * padded_angles + first + i * float_lanes, &sum, width);
        }
      }
    }
  }
}

TERCEL_INLINE void back_project_point(const BackProjection& work, float x, float y, Eight& out) {
  alignas(width) int32_t indices[32];
  alignas(width) float shares[32];
  TERCEL_UNROLL for (int base = 0; base < base_angles; base += float_lanes) {
    const Floats place =
        x * load<Floats>(work.cosines + base) + y * load<Floats>(work.sines + base) + static_cast<float>(work.origin);
    const Ints index = __builtin_convertvector(place, Ints);
    *reinterpret_cast<Ints*>(indices + base) = index;
    *reinterpret_cast<Floats*>(shares + base) = place - __builtin_convertvector(index, Floats);
  }
  Floats sums[in_eight][2] = {};
  const Stretch* stretches = work.stretches;
  _Pragma("GCC unroll 1") for (int base = 0; base < base_angles; base += 2) {
    TERCEL_UNROLL for (int i = 0; i < 2; ++i, stretches += 2 * work.origin) {
      const Stretch& stretch = stretches[indices[base + i]];
      TERCEL_UNROLL for (int v = 0; v < in_eight; ++v) sums[v][i] +=
          vectors_of(stretch.start)[v] + vectors_of(stretch.slope)[v] * shares[base + i];
    }
  }
  TERCEL_UNROLL for (int v = 0; v < in_eight; ++v) vectors_of(out)[v] = sums[v][0] + sums[v][1];
}

inline void back_project(const BackProjection& work, Eight* points) {
  // Down narrow strips, whose stretches stay in the first-level cache.
  constexpr int strip = 8;
  const int reach = work.reach, side = 2 * reach + 1;
  for (int left = 0; left < side; left += strip) {
    for (int row = 0; row <= reach; ++row) {
      for (int column = left; column < least(left + strip, side); ++column)
        back_project_point(work, static_cast<float>(column - reach), static_cast<float>(row - reach),
                           points[row * side + column]);
    }
  }
}

}  // namespace tercel::frame::TERCEL_ISA
