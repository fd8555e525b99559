#pragma once

#include "data/image/kernels/colours.h"

// Resizes a band of `lanes` output rows at a time. The pass down runs along the frame's rows. Its result is transposed,
// so that a vector holds one byte's column of the band. The pass across and the colour conversion then work on whole
// vectors too, however the channels are interleaved, and a second transposition gives rows again.

namespace tercel::frame::TERCEL_ISA {

// The bytes of a row that the crop needs, in blocks of one vector. The last block overlaps the one before, so that it
// does not run past the row.
struct Span {
  int begin, length;

  TERCEL_INLINE int blocks() const { return (length + width - 1) / width; }
  TERCEL_INLINE int start_of(int block) const { return least(block * width, length - width); }
};

// The vectors from one block of a band to the next. The spare pair spreads a row's stores over the cache's sets.
constexpr int block_step = 2 * lanes + 2;

// Writes two vectors for each block. Count is 0 where it is not known at compile time.
template <int Count>
void resize_down(const uint8_t* top, ptrdiff_t stride, const Taps& taps, Span span, Words* __restrict out) {
  const int count = Count > 0 ? Count : taps.count;
  const uint16_t* weights = taps.weights;
  const auto block = [&](const uint8_t* pixels) __attribute__((always_inline)) {
    Words low{}, high{};
    for (int tap = 0; tap < count; ++tap, pixels += stride) {
      const auto bytes = load<Bytes>(pixels);
      low = add_weighed<0>(low, bytes, weights[tap]);
      high = add_weighed<1>(high, bytes, weights[tap]);
    }
    out[0] = low;
    out[1] = high;
  };
  const uint8_t* last = top + span.length - width;
  for (; top < last; top += width, out += block_step) block(top);
  block(last);
}

inline void resize_far_down(const uint8_t* top, ptrdiff_t stride, const Taps& taps, Span span, Words* out) {
  for (int block = 0; block < span.blocks(); ++block, out += block_step) {
    WideSum low, high;
    for (int tap = 0; tap < taps.count; ++tap) {
      const auto bytes = load<Bytes>(top + tap * stride + span.start_of(block));
      low.add(widen<0>(bytes), taps.weights[tap]);
      high.add(widen<1>(bytes), taps.weights[tap]);
    }
    out[0] = low.result();
    out[1] = high.result();
  }
}

// Leaves the band's column for byte i of the span in columns[i].
inline void make_columns(const Plane& plane, int first_row, int rows, Span span, Words* columns) {
  static constexpr decltype(&resize_far_down) unrolled[] = {resize_down<0>, resize_down<1>, resize_down<2>,
                                                            resize_down<3>, resize_down<4>, resize_down<5>,
                                                            resize_down<6>, resize_down<7>, resize_down<8>};
  // One block further on than its columns, so that both share a buffer.
  Words* blocks = columns + width;
  for (int row = 0; row < rows; ++row) {
    const Taps& taps = plane.down[first_row + row];
    const auto resize = taps.count > most_rounded_terms ? resize_far_down : unrolled[taps.count <= 8 ? taps.count : 0];
    resize(plane.pixels + taps.first * plane.stride + span.begin, plane.stride, taps, span, blocks + 2 * row);
  }
  for (int block = 0; block < span.blocks(); ++block) {
    constexpr int in_row = 2 * parts;
    for (int part = 0; part < in_row; ++part) {
      const Part* from = reinterpret_cast<const Part*>(blocks + block * block_step) + part;
      Words square[8];
      TERCEL_UNROLL for (int i = 0; i < 8; ++i) square[i] = join(from + i * in_row, 8 * in_row);
      transpose(square);
      Words* to = columns + span.start_of(block) + part / parts * 8 + part % parts * 16;
      TERCEL_UNROLL for (int i = 0; i < 8; ++i) to[i] = square[i];
    }
  }
}

// A sample is Step bytes, and its components are Gap apart. `columns` starts at byte `begin` of the row.
template <int Components, int Step, int Gap = 1>
void resize_across(const Words* columns, int begin, const Taps* across, int count, Words* __restrict out) {
  for (int x = 0; x < count; ++x) {
    const Taps& taps = across[x];
    const Words* from = columns + (taps.first * Step - begin);
    Words sums[Components];
    if (taps.count <= most_rounded_terms) [[likely]] {
      TERCEL_UNROLL for (int c = 0; c < Components; ++c) sums[c] = weigh(from[c * Gap], taps.weights[0]);
      _Pragma("GCC unroll 1") for (int tap = 1; tap < taps.count; ++tap) {
        TERCEL_UNROLL for (int c = 0; c < Components; ++c) sums[c] +=
            weigh(from[tap * Step + c * Gap], taps.weights[tap]);
      }
    } else {
      TERCEL_UNROLL for (int c = 0; c < Components; ++c) {
        WideSum sum;
        for (int tap = 0; tap < taps.count; ++tap) sum.add(from[tap * Step + c * Gap], taps.weights[tap]);
        sums[c] = sum.result();
      }
    }
    TERCEL_UNROLL for (int c = 0; c < Components; ++c) out[c * count + x] = sums[c];
  }
}

// Writes the plane's components as [component][count], and returns how many there are.
inline int resize_plane(const Plane& plane, int first_row, int rows, int count, Words* columns, Words* out) {
  const Taps *across = plane.across, *chroma = plane.chroma_across, *widest = chroma ? chroma : across;
  const int step = chroma ? 4 : plane.samples == Samples::single ? 1 : plane.samples == Samples::triples ? 3 : 2;
  const int begin = least(widest[0].first * step / width * width, plane.row_bytes - width);
  const int end = (widest[count - 1].first + widest[count - 1].count) * step;
  make_columns(plane, first_row, rows, {begin, most(end - begin, width)}, columns);
  switch (plane.samples) {
    case Samples::single: resize_across<1, 1>(columns, begin, across, count, out); return 1;
    case Samples::pairs: resize_across<2, 2>(columns, begin, across, count, out); return 2;
    case Samples::triples: resize_across<3, 3>(columns, begin, across, count, out); return 3;
    case Samples::yuyv:
      resize_across<1, 2>(columns, begin, across, count, out);
      if (chroma) resize_across<2, 4, 2>(columns + 1, begin, chroma, count, out + count);
      return chroma ? 3 : 1;
  }
  __builtin_unreachable();
}

// Turns `count` columns of levels into rows of bytes.
inline void write_rows(const Words* levels, int count, int rows, uint8_t* out) {
  for (int at = 0; at < count; at += 16) {
    Words square[8];
    TERCEL_UNROLL for (int i = 0; i < 8; ++i) square[i] = levels[at + 2 * i] | levels[at + 2 * i + 1] << 8;
    transpose(square);
    Part lines[lanes];
    TERCEL_UNROLL for (int row = 0; row < lanes; ++row) lines[row] = part_of(square[row % 8], row / 8);
    if (rows == lanes && at + 16 <= count) [[likely]] {
      TERCEL_UNROLL for (int row = 0; row < lanes; ++row) __builtin_memcpy(out + row * count + at, &lines[row], 16);
    } else {
      for (int row = 0; row < rows; ++row) __builtin_memcpy(out + row * count + at, &lines[row], least(count - at, 16));
    }
  }
}

inline void resample(const Resampling& work, int first_row, int end_row, Scratch* scratch) {
  const int count = work.width, row_bytes = count * work.colours.channels;
  // The levels take the place of the columns, which are done with by then.
  Words *components = reinterpret_cast<Words*>(scratch), *columns = components + 3 * count, *levels = columns;
  for (int y = first_row; y < end_row; y += lanes) {
    const int rows = least(lanes, end_row - y);
    for (int plane = 0, made = 0; plane < work.plane_count; ++plane)
      made += resize_plane(work.planes[plane], y, rows, count, columns, components + made * count);
    convert(work.colours, components, count, levels);
    write_rows(levels, row_bytes, rows, work.out + ptrdiff_t{y} * row_bytes);
  }
}

inline size_t scratch_size(const Resampling& work) {
  const int row_bytes = most(work.planes[0].row_bytes, work.planes[1].row_bytes);
  const int columns = width + Span{0, row_bytes}.blocks() * block_step, levels = 3 * work.width + 16;
  return (3 * work.width + most(columns, levels)) * sizeof(Words) / sizeof(Scratch) + 1;
}

}  // namespace tercel::frame::TERCEL_ISA
