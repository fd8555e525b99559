#pragma once

#include "core/cuda/kernels/warp_product.h"
#include "core/cuda/kernels/windows.h"

// The tile bodies of a StemPattern. A block takes a rectangle of pooled pixels and a slab of output channels at a time,
// so the convolution's output, the largest tensor of a network, exists only in shared memory.

namespace tercel::cuda {

// The geometry of a tile, and the image beneath it.
struct StemTiles {
  static constexpr int slab = 32;
  static constexpr int max_conv_pixels = 256;

  Window conv, pool;
  int height, width;  // in pooled pixels
  bool pool_is_padded;
  const uint8_t* bytes;
  const float* factors;  // for `bytes`, as in PixelsBody
  const float* floats;   // the image, if it is not bytes

  // Its first pooled pixel.
  struct Tile {
    int sample, y, x;
  };

  TERCEL_PORTABLE int slabs() const { return divide_up(conv.out_channels, slab); }
  TERCEL_PORTABLE int across() const { return divide_up(pool.width.out, width); }
  TERCEL_PORTABLE int down() const { return divide_up(pool.height.out, height); }
  TERCEL_PORTABLE int count() const { return conv.batch * down() * across(); }
  TERCEL_PORTABLE Tile tile(int index) const {
    return {index / (down() * across()), index / across() % down() * height, index % across() * width};
  }

  TERCEL_PORTABLE int conv_rows() const { return (height - 1) * pool.height.stride + pool.height.size; }
  TERCEL_PORTABLE int conv_columns() const { return (width - 1) * pool.width.stride + pool.width.size; }
  TERCEL_PORTABLE int image_rows() const { return (conv_rows() - 1) * conv.height.stride + conv.height.size; }
  TERCEL_PORTABLE int row_length() const {
    return ((conv_columns() - 1) * conv.width.stride + conv.width.size) * conv.in_channels;
  }
  // In ResNet-8, one more puts the patches of a pool's nine taps in nine banks of shared memory.
  TERCEL_PORTABLE int row_stride() const { return row_length() + 1; }
  TERCEL_PORTABLE int image_size() const { return image_rows() * row_stride(); }
  // One row of a filter is one unbroken run of the image.
  TERCEL_PORTABLE int run() const { return conv.width.size * conv.in_channels; }
  TERCEL_PORTABLE int filter_size() const { return conv.height.size * run(); }
  // Where in the staged image the filter starts, for a pixel of the tile's convolution.
  TERCEL_PORTABLE int patch(int y, int x) const {
    return y * conv.height.stride * row_stride() + x * conv.width.stride * conv.in_channels;
  }
  // The index in the pooled tensor of a pixel of the tile, or -1 past its edges.
  TERCEL_PORTABLE int pooled_index(const Tile& tile, int y, int x, int channel) const {
    if (tile.y + y >= pool.height.out || tile.x + x >= pool.width.out || channel >= conv.out_channels) return -1;
    return ((tile.sample * pool.height.out + tile.y + y) * pool.width.out + tile.x + x) * conv.out_channels + channel;
  }

  // Stages the image as padded floats. A thread takes a piece of one column, so it divides once for many loads.
  template <class Team, class Round>
  TERCEL_PORTABLE void stage(const Team& team, const Tile& tile, float* image, const Round& round) const {
    constexpr int together = 17;
    const int channels = conv.in_channels, length = row_length();
    const int top = conv.height.source(pool.height.source(tile.y, 0), 0);
    const int left = conv.width.source(pool.width.source(tile.x, 0), 0);
    team.for_each(divide_up(image_rows(), together) * length, [&](unsigned item) {
      const int column = item % length, first = item / length * together, stride = conv.width.in * channels;
      const int start = (tile.sample * conv.height.in + top + first) * stride + left * channels + column;
      const int rows = conv.width.holds(left + column / channels) ? conv.height.in : 0;
      const auto inside = [&](int i) { return static_cast<unsigned>(top + first + i) < static_cast<unsigned>(rows); };
      const auto copy = [&](const auto* from, float scale, float offset) {
        // All the loads come first, so that their waits overlap.
        std::remove_cvref_t<decltype(*from)> values[together];
        TERCEL_UNROLL_BY(together)
        for (int i = 0; i < together; ++i) values[i] = inside(i) ? from[start + i * stride] : 0;
        TERCEL_UNROLL_BY(together)
        for (int i = 0; i < together; ++i) {
          const float value = inside(i) ? round(static_cast<float>(values[i]) * scale + offset) : 0;
          if (first + i < image_rows()) image[(first + i) * row_stride() + column] = value;
        }
      };
      bytes ? copy(bytes, factors[column % channels], factors[channels + column % channels]) : copy(floats, 1, 0);
    });
  }
};

// With `tf32` it uses the tensor cores, which take each run in whole steps. The weights past a run are zeros, and the
// image there must be finite, as bytes are.
template <bool tf32>
struct StemBody {
  static constexpr int threads = 256;
  static constexpr int resident_blocks = 3;
  static constexpr int slab = StemTiles::slab;
  // The padding puts the four rows that a warp reads at once in different banks.
  static constexpr int filter_stride = tf32 ? slab + 8 : slab;
  static constexpr int run_step = tf32 ? WarpProduct<2>::depth : 1;
  using Quad = Pack<4>;

  int blocks;
  StemTiles tiles;
  const float *weights, *bias;
  float* values;
  uint8_t* taps;

  TERCEL_PORTABLE int conv_pixels() const { return tiles.conv_rows() * tiles.conv_columns(); }
  TERCEL_PORTABLE int padded_run() const { return divide_up(tiles.run(), run_step) * run_step; }
  TERCEL_PORTABLE int filter_rows() const { return tiles.conv.height.size * padded_run(); }
  TERCEL_PORTABLE int image_size() const { return tiles.image_size() + run_step; }
  TERCEL_PORTABLE int shared_bytes() const {
    return (filter_rows() * filter_stride + conv_pixels() * slab + image_size()) * static_cast<int>(sizeof(float));
  }
  static TERCEL_PORTABLE float rounded(float x) { return tf32 ? round_to_tf32(x) : x; }

  template <class Team>
  TERCEL_PORTABLE void operator()(const Team& team, int block, float* shared) const {
    const int first_channel = block % tiles.slabs() * slab;
    float* filters = shared;                                     // [filter_rows][filter_stride]
    float* convolved = filters + filter_rows() * filter_stride;  // [conv_pixels][slab]
    float* image = convolved + conv_pixels() * slab;             // [image_rows][row_stride]
    team.for_each(filter_rows() * slab, [&](int i) {
      const int channel = first_channel + i / filter_rows(), row = i % filter_rows(), k = row % padded_run();
      const bool real = channel < tiles.conv.out_channels && k < tiles.run();
      filters[row * filter_stride + channel - first_channel] =
          real ? rounded(weights[channel * tiles.filter_size() + row / padded_run() * tiles.run() + k]) : 0;
    });
    team.for_each(image_size(), [&](int i) { image[i] = 0; });
    for (int index = block / tiles.slabs(); index < tiles.count(); index += blocks / tiles.slabs()) {
      const StemTiles::Tile tile = tiles.tile(index);
      tiles.stage(team, tile, image, [](float x) { return rounded(x); });
      team.for_each(threads, [&](int thread) { convolve(thread, image, filters, convolved); });
      team.for_each(tiles.height * tiles.width * slab / 4,
                    [&](int item) { pool(tile, item, first_channel, convolved); });
    }
  }

  // A warp takes 32 pixels, and each of its lanes holds four of them by eight channels.
  TERCEL_PORTABLE void convolve(unsigned thread, const float* image, const float* filters, float* convolved) const {
    using Product = WarpProduct<2>;
    Product product(thread % 32);
    const int first_pixel = thread / 32 * 32;
    const float* patches[Product::rows];
    TERCEL_UNROLL_BY(4)
    for (int i = 0; i < Product::rows; ++i) {
      const int pixel = least(first_pixel + product.row(i), conv_pixels() - 1);
      patches[i] = image + tiles.patch(pixel / tiles.conv_columns(), pixel % tiles.conv_columns());
    }
    for (int row = 0; row < tiles.conv.height.size; ++row) {
      TERCEL_UNROLL_BY((tf32 ? 2 : 5))
      for (int first = 0; first < padded_run(); first += run_step, filters += run_step * filter_stride) {
        const auto a = [&, start = row * tiles.row_stride() + first](int i, int k) { return patches[i][start + k]; };
        const auto b = [&](int k, int channel) { return Quad::load(filters + k * filter_stride + channel); };
        tf32 ? product.add_tf32(a, b) : product.add_term(a, b, 0);
      }
    }
    TERCEL_UNROLL_BY(4)
    for (int i = 0; i < Product::rows; ++i) {
      const int pixel = first_pixel + product.row(i);
      if (pixel >= conv_pixels()) continue;
      product.sums(i, 0).store(convolved + pixel * slab + product.first_column());
      product.sums(i, 1).store(convolved + pixel * slab + product.first_column() + 4);
    }
  }

  TERCEL_PORTABLE void pool(const StemTiles::Tile& tile, unsigned item, int first_channel,
                            const float* convolved) const {
    const WindowAxis &down = tiles.pool.height, &across = tiles.pool.width;
    const int channel = item * 4 % slab, y = item * 4 / slab / tiles.width, x = item * 4 / slab % tiles.width;
    const int at = tiles.pooled_index(tile, y, x, first_channel + channel);
    if (at < 0) return;
    const float* corner = convolved + (y * down.stride * tiles.conv_columns() + x * across.stride) * slab + channel;
    Maximum<4> maximum;
    for (int tap_y = 0; tap_y < down.size; ++tap_y) {
      if (tiles.pool_is_padded && !down.holds(down.source(tile.y + y, tap_y))) continue;
      for (int tap_x = 0; tap_x < across.size; ++tap_x) {
        if (tiles.pool_is_padded && !across.holds(across.source(tile.x + x, tap_x))) continue;
        maximum.offer(Quad::load(corner + (tap_y * tiles.conv_columns() + tap_x) * slab), tap_y * across.size + tap_x);
      }
    }
    if (bias) maximum.add(Quad::load(bias + first_channel + channel));
    maximum.store(values, taps, at);
  }
};

// Only a pool's winner has a gradient, so this does a quarter of the dense work or less. The blocks of a slab each
// write their own sums to `partial`, which is [blocks / slabs][out channels][filter_size].
struct StemWeightGradBody {
  static constexpr int threads = 160;
  static constexpr int resident_blocks = 5;
  static constexpr int slab = StemTiles::slab;
  static constexpr int piece = 16;  // of a run, which a thread sums in registers

  struct alignas(8) Winner {
    float gradient;
    int patch;
  };

  int blocks;
  StemTiles tiles;
  const float* dy;
  const uint8_t* taps;
  float* partial;

  TERCEL_PORTABLE int pixels() const { return tiles.height * tiles.width; }
  TERCEL_PORTABLE int shared_bytes() const {
    return ((tiles.filter_size() + 2 * pixels()) * slab + tiles.image_size()) * static_cast<int>(sizeof(float));
  }

  template <class Team>
  TERCEL_PORTABLE void operator()(const Team& team, int block, float* shared) const {
    const int first_channel = block % tiles.slabs() * slab, size = tiles.filter_size();
    float* sums = shared;                                           // [filter_size][slab]
    auto* winners = reinterpret_cast<Winner*>(sums + size * slab);  // [pixels][slab]
    float* image = shared + (size + 2 * pixels()) * slab;
    team.for_each(size * slab, [&](int i) { sums[i] = 0; });
    for (int index = block / tiles.slabs(); index < tiles.count(); index += blocks / tiles.slabs()) {
      const StemTiles::Tile tile = tiles.tile(index);
      team.for_each(pixels() * slab / 4, [&](int item) { find_winners(tile, item, first_channel, winners); });
      tiles.stage(team, tile, image, [](float x) { return x; });
      team.for_each(divide_up(tiles.run(), piece) * tiles.conv.height.size * slab,
                    [&](int item) { accumulate(item, winners, image, sums); });
    }
    float* mine = partial + (block / tiles.slabs() * tiles.conv.out_channels + first_channel) * size;
    team.for_each(least(slab, tiles.conv.out_channels - first_channel) * size,
                  [&](int i) { mine[i] = sums[i % size * slab + i / size]; });
  }

  TERCEL_PORTABLE void find_winners(const StemTiles::Tile& tile, unsigned item, int first_channel,
                                    Winner* winners) const {
    const WindowAxis &down = tiles.pool.height, &across = tiles.pool.width;
    const int y = item * 4 / slab / tiles.width, x = item * 4 / slab % tiles.width;
    const int at = tiles.pooled_index(tile, y, x, first_channel + item * 4 % slab);
    const auto gradient = at < 0 ? Pack<4>{} : Pack<4>::load(dy + at);
    const auto tap = at < 0 ? Pack<4, uint8_t>{} : Pack<4, uint8_t>::load(taps + at);
    TERCEL_UNROLL_BY(4)
    for (int i = 0; i < 4; ++i) {
      winners[item * 4 + i] = {
          gradient[i], tiles.patch(y * down.stride + tap[i] / across.size, x * across.stride + tap[i] % across.size)};
    }
  }

  TERCEL_PORTABLE void accumulate(unsigned item, const Winner* winners, const float* image, float* sums) const {
    const int channel = item % slab, row = item / slab % tiles.conv.height.size;
    const int first = tiles.run() <= piece ? 0 : item / slab / tiles.conv.height.size * piece;
    const int length = tiles.run() - first;
    const float* start = image + row * tiles.row_stride() + first;
    float totals[piece] = {};
    TERCEL_UNROLL_BY(5)
    for (int pixel = 0; pixel < pixels(); ++pixel) {
      const Winner winner = winners[pixel * slab + channel];
      TERCEL_UNROLL_BY(piece)
      for (int k = 0; k < piece; ++k) {
        if (k < length) totals[k] += winner.gradient * start[winner.patch + k];
      }
    }
    TERCEL_UNROLL_BY(piece)
    for (int k = 0; k < piece; ++k) {
      if (k < length) sums[(row * tiles.run() + first + k) * slab + channel] += totals[k];
    }
  }
};

// The stem of ResNet-8: 5x5 of stride 2, into an unpadded 3x3 pool of stride 2. Most of a stem kernel's
// instructions are index arithmetic, which the compiler folds away once it is told these sizes.
template <class Body, int channels>
struct ResNetStem : Body {
  static TERCEL_PORTABLE void fix_sizes(StemTiles& tiles) {
    tiles.conv.in_channels = channels;
    tiles.conv.height.size = tiles.conv.width.size = 5;
    tiles.pool.height.size = tiles.pool.width.size = 3;
    tiles.conv.height.stride = tiles.conv.width.stride = tiles.pool.height.stride = tiles.pool.width.stride = 2;
    tiles.pool_is_padded = false;
    tiles.height = 11;  // 253 pixels of the convolution
    tiles.width = 5;
  }

  template <class Team>
  TERCEL_PORTABLE void operator()(const Team& team, int block, float* shared) const {
    Body fixed = *this;
    fix_sizes(fixed.tiles);
    fixed(team, block, shared);
  }
};

}  // namespace tercel::cuda
