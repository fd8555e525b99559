#pragma once

#include "core/cpu/kernels/vector.h"

// The convolution's weight gradient. Vectors run along the inputs, which is the order that weights are stored in.

namespace tercel::cpu::TERCEL_ISA {

// Four channels by three vectors: 12 accumulators, three inputs and one broadcast fill 16 registers.
constexpr int grad_channels = 4;
constexpr int grad_vectors = 3;

// A strip of each pixel's inputs. Read from the image, where pixels lie a power of two apart, it would fall in a few
// cache sets; so the first tile copies it as it goes, and the other tiles read the copy.
struct Strip {
  const float* input;
  const Pixel* pixels;
  int pixel_count;
  float* copy;
  int length;
};

template <int vectors, bool first>
void weight_grad_tile(const Strip& strip, const float* dy, int channels, float* gradient, int depth) {
  Vec sums[grad_channels][vectors] = {};
  const float* input = strip.input;
  const Pixel* pixel = strip.pixels;
  float* copy = strip.copy;
  const float* end = dy + strip.pixel_count * grad_channels;
  do {
    Vec x[vectors];
    const float* from = first ? input + pixel++->input : copy;
    TERCEL_UNROLL
    for (int v = 0; v < vectors; ++v) {
      x[v] = load(from + v * lanes);
      if (first) store(copy + v * lanes, x[v]);
    }
    TERCEL_UNROLL
    for (int c = 0; c < grad_channels; ++c) {
      const Vec g = splat(dy[c]);
      TERCEL_UNROLL
      for (int v = 0; v < vectors; ++v) sums[c][v] += g * x[v];
    }
    copy += vectors * lanes;
    dy += grad_channels;
  } while (dy != end);

  if (channels >= grad_channels && strip.length == vectors * lanes) {
    TERCEL_UNROLL
    for (int c = 0; c < grad_channels; ++c) {
      float* to = gradient + int64_t{c} * depth;
      TERCEL_UNROLL
      for (int v = 0; v < vectors; ++v) store(to + v * lanes, load(to + v * lanes) + sums[c][v]);
    }
    return;
  }
  float spilled[grad_channels][vectors * lanes];
  TERCEL_UNROLL
  for (int c = 0; c < grad_channels; ++c) {
    TERCEL_UNROLL
    for (int v = 0; v < vectors; ++v) store(spilled[c] + v * lanes, sums[c][v]);
  }
  for (int c = 0; c < least(channels, grad_channels); ++c) {
    for (int k = 0; k < strip.length; ++k) gradient[int64_t{c} * depth + k] += spilled[c][k];
  }
}

inline void weight_grad_chunk(const WeightGrad& job, const Patch& patch, const Pixel* pixels, int count) {
  float* copy = job.scratch;
  float* packed_dy = copy + WeightGrad::chunk * grad_vectors * lanes;  // [channel / 4][pixel][4]
  for (int p = 0; p < count; ++p) {
    const float* dy = job.dy + pixels[p].output;
    for (int c = 0; c < job.channels; c += grad_channels) {
      __builtin_memcpy(packed_dy + c * count + p * grad_channels, dy + c, grad_channels * sizeof(float));
    }
  }
  for (const Segment* segment = patch.segments; segment != patch.segments + patch.segment_count; ++segment) {
    for (int k = 0; k < segment->length;) {
      const int left = (segment->length - k + lanes - 1) / lanes;
      // One vector alone would leave the FMA pipes half idle.
      const int width = left == grad_vectors + 1 ? 2 : least(left, grad_vectors);
      const Strip strip{job.input + segment->input + k, pixels, count, copy, least(width * lanes, segment->length - k)};
      float* gradient = job.gradient + segment->weight + k;
      with_constant<grad_vectors>(width, [&](auto vectors) {
        weight_grad_tile<vectors, true>(strip, packed_dy, job.channels, gradient, job.depth);
        for (int c = grad_channels; c < job.channels; c += grad_channels) {
          weight_grad_tile<vectors, false>(strip, packed_dy + c * count, job.channels - c,
                                           gradient + int64_t{c} * job.depth, job.depth);
        }
      });
      k += strip.length;
    }
  }
}

inline void weight_grad(const WeightGrad& job, const Patch& patch) {
  int done = 0;
  for (int chunks = (patch.pixel_count + WeightGrad::chunk - 1) / WeightGrad::chunk; chunks > 0; --chunks) {
    const int count = (patch.pixel_count - done) / chunks;
    weight_grad_chunk(job, patch, patch.pixels + done, count);
    done += count;
  }
}

template <int rows, int vectors>
void sparse_weight_grad_tile(const SparseWeightGrad& job, int row, int k) {
  const int64_t row_stride = job.row_stride;
  const int64_t channels = job.channels;
  const int64_t pixel_stride = job.pixel_stride;
  const int32_t* tap_offsets = job.tap_offsets;
  for (int channel = 0; channel < channels; ++channel) {
    Vec sums[rows][vectors] = {};
    const float* input = job.input + row * row_stride + k;
    const float* dy = job.dy + channel;
    const uint8_t* taps = job.taps + channel;
    for (int64_t i = 0, end = job.pixels * channels; i != end; i += channels, input += pixel_stride) {
      const float* window = input + tap_offsets[taps[i]];
      const Vec g = splat(dy[i]);
      TERCEL_UNROLL
      for (int r = 0; r < rows; ++r) {
        TERCEL_UNROLL
        for (int v = 0; v < vectors; ++v) sums[r][v] += g * load(window + r * row_stride + v * lanes);
      }
    }
    TERCEL_UNROLL
    for (int r = 0; r < rows; ++r) {
      float* to = job.gradient + (channel * job.rows + row + r) * job.run + k;
      TERCEL_UNROLL
      for (int v = 0; v < vectors; ++v) store(to + v * lanes, load(to + v * lanes) + sums[r][v]);
    }
  }
}

inline void sparse_weight_grad(const SparseWeightGrad& job) {
  constexpr int most_rows = 5;
  constexpr int most_vectors = 2;
  for (int row = 0; row < job.rows; row += most_rows) {
    for (int k = 0; k < job.run; k += most_vectors * lanes) {
      with_constant<most_rows>(job.rows - row, [&](auto rows) {
        with_constant<most_vectors>((job.run - k) / lanes, [&](auto vectors) {
          sparse_weight_grad_tile<decltype(rows)::value, vectors>(job, row, k);
        });
      });
    }
  }
}

}  // namespace tercel::cpu::TERCEL_ISA
