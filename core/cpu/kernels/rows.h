#pragma once

#include "core/cpu/kernels/vector.h"

// Passes over [rows, channels]: sums by channel, and batch normalisation. Memory bounds them all, so they read it in
// order.

namespace tercel::cpu::TERCEL_ISA {

struct Terms {
  Vec first, second;
};

// `terms_at(channel)` gives a function from an offset to the terms there. Sums are floats over a short block, and
// doubles beyond it.
template <int term_count, class TermsAt>
TERCEL_PORTABLE void sum_by_channel(const Rows& rows, float* scratch, double* totals, const TermsAt& terms_at) {
  constexpr int block = 256;
  constexpr int together = 4;
  const int channels = rows.channels;
  float* firsts = scratch;
  float* seconds = scratch + channels + lanes;

  const auto add_rows = [&](int64_t row, auto count) {
    for (int c = 0; c < channels; c += lanes) {
      const auto terms = terms_at(c);
      Terms sum = terms(row * channels + c);
      TERCEL_UNROLL
      for (int r = 1; r < decltype(count)::value; ++r) {
        const Terms next = terms((row + r) * channels + c);
        sum = {sum.first + next.first, sum.second + next.second};
      }
      store(firsts + c, load(firsts + c) + sum.first);
      if (term_count == 2) store(seconds + c, load(seconds + c) + sum.second);
    }
  };
  for (int64_t row = 0; row < rows.count;) {
    __builtin_memset(scratch, 0, 2 * (channels + lanes) * sizeof(float));
    const int64_t end = rows.count - row < block ? rows.count : row + block;
    for (; row + together <= end; row += together) add_rows(row, Constant<together>());
    for (; row < end; ++row) add_rows(row, Constant<1>());
    for (int c = 0; c < channels; ++c) {
      totals[c] += firsts[c];
      if (term_count == 2) totals[channels + c] += seconds[c];
    }
  }
}

// `value_at(channel)` gives a function from an offset to the result there.
template <class ValueAt>
TERCEL_PORTABLE void map_rows(const Rows& rows, float* to, const ValueAt& value_at) {
  constexpr int together = 4;
  const int channels = rows.channels;
  const auto map = [&](int64_t row, auto count) {
    for (int c = 0; c < channels; c += lanes) {
      const auto value = value_at(c);
      // All are loaded before any is stored: a load that overlaps a part-stored vector waits for it.
      Vec values[decltype(count)::value];
      TERCEL_UNROLL
      for (int r = 0; r < decltype(count)::value; ++r) values[r] = value((row + r) * channels + c);
      TERCEL_UNROLL
      for (int r = 0; r < decltype(count)::value; ++r) store(to + (row + r) * channels + c, values[r], channels - c);
    }
  };
  int64_t row = 0;
  for (const int64_t count = rows.count; row + together <= count; row += together) map(row, Constant<together>());
  for (; row < rows.count; ++row) map(row, Constant<1>());
}

// One vector of channels of a normalisation.
template <class Fixed>
struct Normaliser {
  TERCEL_PORTABLE Normaliser(const Rows& rows, int c, Fixed activation)
      : x(rows.x),
        dy(rows.dy),
        mean(load(rows.mean + c)),
        scale(load(rows.scale + c)),
        shift(load(rows.shift + c)),
        activation(activation) {}

  TERCEL_PORTABLE Vec centred(int64_t at) const { return load(x + at) - mean; }
  TERCEL_PORTABLE Vec z(int64_t at) const { return centred(at) * scale + shift; }
  TERCEL_PORTABLE Vec g(int64_t at) const { return activate_grad(activation, load(dy + at), z(at)); }

  const float *x, *dy;
  Vec mean, scale, shift;
  Fixed activation;
};

inline void sum_rows(const Rows& rows, float* scratch, double* totals) {
  sum_by_channel<1>(rows, scratch, totals,
                    [x = rows.x](int) { return [x](int64_t at) { return Terms{load(x + at), {}}; }; });
}

inline void moment_sums(const Rows& rows, float* scratch, double* totals) {
  sum_by_channel<2>(rows, scratch, totals, [rows](int c) {
    return [x = rows.x, mean = load(rows.mean + c)](int64_t at) {
      const Vec centred = load(x + at) - mean;
      return Terms{centred, centred * centred};
    };
  });
}

inline void grad_sums(const Rows& rows, float* scratch, double* totals) {
  with_activation(rows.activation, [&](auto activation) {
    sum_by_channel<2>(rows, scratch, totals, [=](int c) {
      return [n = Normaliser(rows, c, activation)](int64_t at) { return Terms{n.g(at), n.g(at) * n.centred(at)}; };
    });
  });
}

inline void normalise(const Rows& rows, float* y) {
  with_activation(rows.activation, [&](auto activation) {
    map_rows(rows, y, [=](int c) {
      return [n = Normaliser(rows, c, activation)](int64_t at) { return activate(n.activation, n.z(at)); };
    });
  });
}

inline void normalise_grad(const Rows& rows, const float* offsets, const float* slopes, float* dx) {
  with_activation(rows.activation, [&](auto activation) {
    map_rows(rows, dx, [=](int c) {
      return [n = Normaliser(rows, c, activation), offset = load(offsets + c), slope = load(slopes + c)](int64_t at) {
        return n.scale * (n.g(at) - offset - slope * n.centred(at));
      };
    });
  });
}

}  // namespace tercel::cpu::TERCEL_ISA
