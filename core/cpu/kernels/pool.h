#pragma once

#include "core/cpu/kernels/vector.h"

namespace tercel::cpu::TERCEL_ISA {

template <int vectors, bool with_taps>
void pool_channels(const PoolRow& row, int channel) {
  const WindowAxis axis = row.width;
  const int channels = row.channels;
  const int room = channels - channel;
  int first_row = 0;
  while (!row.rows[first_row]) ++first_row;

  for (int out = 0; out < axis.out; ++out) {
    const int start = axis.source(out, 0);
    const int first = start < 0 ? -start : 0;
    const int last = least(axis.size, axis.in - start);
    Vec best[vectors];
    Ints winner[vectors];
    TERCEL_UNROLL
    for (int v = 0; v < vectors; ++v) {
      best[v] = load(row.rows[first_row] + (start + first) * channels + channel + v * lanes);
      winner[v] = Ints{} + (first_row * axis.size + first);
    }
    for (int r = first_row; r < row.row_count; ++r) {
      if (!row.rows[r]) continue;
      const float* from = row.rows[r] + (start + first) * channels + channel;
      Ints tap = Ints{} + (r * axis.size + first);
      for (int x = first; x < last; ++x, from += channels, tap += 1) {
        TERCEL_UNROLL
        for (int v = 0; v < vectors; ++v) {
          const Vec value = load(from + v * lanes);
          if (with_taps) winner[v] = value > best[v] ? tap : winner[v];
          best[v] = value > best[v] ? value : best[v];
        }
      }
    }
    TERCEL_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const int at = out * channels + channel + v * lanes;
      if (row.bias) best[v] += load(row.bias + channel + v * lanes);
      if (row.values) store(row.values + at, best[v], room - v * lanes);
      if (!with_taps) continue;
      const Bytes bytes = narrow(winner[v]);
      if (room - v * lanes >= lanes) {
        __builtin_memcpy(row.taps + at, &bytes, lanes);
      } else {
        __builtin_memcpy(row.taps + at, &bytes, (room - v * lanes) & (lanes - 1));
      }
    }
  }
}

// With no taps to name, a place in the padding may as well read its neighbour again, and so the loops have fixed
// lengths.
template <int size>
void pool_small_window(const PoolRow& shared) {
  const PoolRow row = shared;
  const WindowAxis axis = row.width;
  const auto inside = [&](int x) TERCEL_INLINE { return x < 0 ? 0 : least(x, axis.in - 1); };
  const float* lines[size];
  int held = 0;
  while (!row.rows[held]) ++held;
  TERCEL_UNROLL
  for (int r = 0; r < size; ++r) lines[r] = row.rows[held = row.rows[r] ? r : held];
  for (int out = 0; out < axis.out; ++out) {
    int64_t columns[size];
    TERCEL_UNROLL
    for (int x = 0; x < size; ++x) columns[x] = int64_t{inside(axis.source(out, x))} * row.channels;
    for (int c = 0; c < row.channels; c += lanes) {
      Vec best = load(lines[0] + columns[0] + c);
      TERCEL_UNROLL
      for (int tap = 1; tap < size * size; ++tap) {
        const Vec value = load(lines[tap / size] + columns[tap % size] + c);
        best = value > best ? value : best;
      }
      store(row.values + out * row.channels + c, row.bias ? best + load(row.bias + c) : best, row.channels - c);
    }
  }
}

inline void pool_row(const PoolRow& row) {
  if (!row.taps && row.row_count == row.width.size) {
    if (row.row_count == 2) return pool_small_window<2>(row);
    if (row.row_count == 3) return pool_small_window<3>(row);
  }
  constexpr int most_vectors = 4;
  for (int channel = 0; channel < row.channels; channel += most_vectors * lanes) {
    with_constant<most_vectors>((row.channels - channel + lanes - 1) / lanes, [&](auto vectors) {
      row.taps ? pool_channels<vectors, true>(row, channel) : pool_channels<vectors, false>(row, channel);
    });
  }
}

inline void pool_row_grad(const PoolRow& shared) {
  const PoolRow row = shared;
  const WindowAxis axis = row.width;
  for (int out = 0; out < axis.out; ++out) {
    const int start = axis.source(out, 0);
    const int first = start < 0 ? -start : 0, last = least(axis.size, axis.in - start);
    for (int c = 0; c < row.channels; c += lanes) {
      const Vec dy = load(row.values + out * row.channels + c), winner = widen(row.taps + out * row.channels + c);
      for (int r = 0; r < row.row_count; ++r) {
        if (!row.rows[r]) continue;
        float* to = row.rows[r] + (start + first) * row.channels + c;
        Vec tap = splat(static_cast<float>(r * axis.size + first));
        for (int x = first; x < last; ++x, to += row.channels, tap += 1)
          store(to, (row.overlaps ? load(to) : Vec{}) + (winner == tap ? dy : Vec{}), row.channels - c);
      }
    }
  }
}

inline void from_pixels(const uint8_t* x, const float* scale, const float* offset, int count, float* y) {
  int i = 0;
  for (; i + lanes <= count; i += lanes) store(y + i, widen(x + i) * load(scale + i) + load(offset + i));
  for (; i < count; ++i) y[i] = static_cast<float>(x[i]) * scale[i] + offset[i];
}

}  // namespace tercel::cpu::TERCEL_ISA
