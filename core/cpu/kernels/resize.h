#pragma once

#include "core/cpu/kernels/vector.h"

// Resizing, and the cross-entropy of resized logits.

namespace tercel::cpu::TERCEL_ISA {

inline void mix_pixels(const float* x, const MixRow& row, float* y) {
  for (int pixel = 0; pixel < row.pixels; ++pixel, y += row.channels) {
    for (int c = 0; c < row.channels; c += lanes) {
      Vec total{};
      for (const Term* term = row.terms + row.starts[pixel]; term != row.terms + row.starts[pixel + 1]; ++term)
        total += load(x + term->offset + c) * term->weight;
      store(y + c, total, row.channels - c);
    }
  }
}

// For x <= 0, to two units in the last place: 2^n times a polynomial of what is left.
TERCEL_PORTABLE Vec exp_of_negative(Vec x) {
  x = x < splat(-87) ? splat(-87) : x;
  const Ints n = __builtin_convertvector(x * 1.44269504F - 0.5F, Ints);
  const Vec whole = __builtin_convertvector(n, Vec);
  // The logarithm of 2 in two parts, of which the first multiplies exactly.
  const Vec r = x - whole * 0.693359375F + whole * 2.12194440e-4F;
  const Vec series = 1 + r * (1 + r * (0.5F + r * (1 / 6.0F + r * (1 / 24.0F + r * (1 / 120.0F + r * (1 / 720.0F))))));
  return series * Vec((n + 127) << 23);
}

// For finite x >= 1: its exponent, and the series of atanh for the rest. NaN stays NaN.
TERCEL_PORTABLE Vec log_of_large(Vec x) {
  constexpr int32_t root_of_half = 0x3f3504f3;
  const Ints exponent = (Ints(x) - root_of_half) >> 23;
  const Vec rest = Vec(Ints(x) - (exponent << 23));
  const Vec s = (rest - 1) / (rest + 1), q = s * s;
  const Vec series = 2 * s * (1 + q * (1 / 3.0F + q * (1 / 5.0F + q * (1 / 7.0F))));
  return x > Vec{} ? __builtin_convertvector(exponent, Vec) * 0.693147181F + series : x;
}

// Lanes are pixels, so the number of classes wastes none.
inline void cross_entropy_row(const LossRow& shared) {
  const LossRow row = shared;
  for (int x = 0; x < row.width; x += lanes) {
    const Vec label = load(row.labels + x);
    Vec most = splat(-__builtin_inff()), truth{}, total{};
    Ints labelled{};
    for (int k = 0; k < row.classes; ++k) {
      const Vec upper = load(row.upper + k * row.stride + x);
      const Vec z = upper + (load(row.lower + k * row.stride + x) - upper) * row.share;
      store(row.scratch + k * lanes, z);
      most = z > most ? z : most;
      const Ints is_truth = label == splat(static_cast<float>(k));
      truth = is_truth ? z : truth;
      labelled |= is_truth;
    }
    for (int k = 0; k < row.classes; ++k) {
      const Vec power = exp_of_negative(load(row.scratch + k * lanes) - most);
      store(row.scratch + k * lanes, power);
      total += power;
    }
    if (row.losses) store(row.losses + x, labelled ? most - truth + log_of_large(total) : Vec{}, row.width - x);
    if (!row.dy) continue;
    const Vec dy = labelled ? load(row.dy + x) : Vec{}, scale = dy / total;
    for (int k = 0; k < row.classes; ++k) {
      const Vec dz = load(row.scratch + k * lanes) * scale - (label == splat(static_cast<float>(k)) ? dy : Vec{});
      float *upper = row.upper_grad + k * row.stride + x, *lower = row.lower_grad + k * row.stride + x;
      store(upper, load(upper) + dz * (1 - row.share));
      store(lower, load(lower) + dz * row.share);
    }
  }
}

}  // namespace tercel::cpu::TERCEL_ISA
