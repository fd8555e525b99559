#pragma once

#include "core/cpu/kernels/vector.h"

// The convolution's weight gradient. Vectors run along the inputs, which is the order that weights are stored in.

namespace tercel::cpu::TERCEL_ISA {

// With 16 registers, 12 accumulators, three inputs and one broadcast fill them all.
constexpr int grad_channels = registers / 4;
constexpr int grad_vectors = 3;

// A strip of each pixel's inputs. Read from the image, where pixels lie a power of two apart, it would fall in a few
// cache sets; so the first tile copies it as it goes, and the other tiles read the copy.
struct Strip {
  const float* input;  // null if the copy is made already
  const Pixel* pixels;
  int pixel_count;
  float* copy;
  int length;
  Lookahead* ahead;
};

template <int vectors, bool copies>
void weight_grad_tile(const Strip& strip, const float* dy, int channels, float* gradient, int depth) {
  Vec sums[grad_channels][vectors] = {};
  const float* input = strip.input;
  const Pixel* pixel = strip.pixels;
  float* copy = strip.copy;
  const float* end = dy + strip.pixel_count * grad_channels;
  Fetcher fetcher(strip.ahead, grad_channels * vectors, copy);
  do {
    Vec x[vectors];
    const float* from = copies ? input + pixel++->input : copy;
    TERCEL_UNROLL
    for (int v = 0; v < vectors; ++v) {
      x[v] = load(from + v * lanes);
      if (copies) store(copy + v * lanes, x[v]);
      // The next strip: no processor follows this many streams by itself.
      if (copies && v * lanes % 16 == 0) __builtin_prefetch(from + (vectors + v) * lanes, 0, 2);
    }
    TERCEL_UNROLL
    for (int c = 0; c < grad_channels; ++c) {
      const Vec g = splat(dy[c]);
      TERCEL_UNROLL
      for (int v = 0; v < vectors; ++v) sums[c][v] += g * x[v];
    }
    fetcher.fetch();
    copy += vectors * lanes;
    dy += grad_channels;
  } while (dy != end);

  const int last_room = strip.length - (vectors - 1) * lanes;
  if (channels >= grad_channels && (has_masked_store || last_room == lanes)) {
    TERCEL_UNROLL
    for (int c = 0; c < grad_channels; ++c) {
      TERCEL_UNROLL
      for (int v = 0; v < vectors; ++v) sums[c][v] += load(gradient + int64_t{c} * depth + v * lanes);
    }
    TERCEL_UNROLL
    for (int c = 0; c < grad_channels; ++c) {
      TERCEL_UNROLL
      for (int v = 0; v < vectors; ++v)
        store(gradient + int64_t{c} * depth + v * lanes, sums[c][v],
              has_masked_store && v == vectors - 1 ? last_room : lanes);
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

inline void weight_grad_strip(const WeightGrad& job, const Strip& strip, const float* packed_dy, float* gradient) {
  with_constant<grad_vectors>((strip.length + lanes - 1) / lanes, [&](auto vectors) {
    if (strip.input) weight_grad_tile<vectors, true>(strip, packed_dy, job.channels, gradient, job.depth);
    for (int c = strip.input ? grad_channels : 0; c < job.channels; c += grad_channels) {
      weight_grad_tile<vectors, false>(strip, packed_dy + c * strip.pixel_count, job.channels - c,
                                       gradient + int64_t{c} * job.depth, job.depth);
    }
  });
}

// Lays short segments end to end, as an image's few channels would leave most lanes idle. What spills past one is
// overwritten by the next.
template <int piece>
void join_segments(const float* input, const Segment* first, const Segment* last, const Strip& strip) {
  const int stride = (strip.length + lanes - 1) / lanes * lanes;
  constexpr int most_pieces = grad_vectors * lanes;
  int64_t from[most_pieces], to[most_pieces];
  int pieces = 0;
  for (const Segment* segment = first; segment != last; ++segment) {
    for (int k = 0; k < segment->length; k += piece, ++pieces) {
      from[pieces] = segment->input + k;
      to[pieces] = segment->weight - first->weight + k;
    }
  }
  float* copy = strip.copy;
  for (const Pixel *pixel = strip.pixels, *end = pixel + strip.pixel_count; pixel != end; ++pixel, copy += stride) {
    const float* window = input + pixel->input;
#pragma GCC unroll 3
    for (int i = 0; i < pieces; ++i) __builtin_memcpy(copy + to[i], window + from[i], piece * sizeof(float));
  }
}

inline void weight_grad_chunk(const WeightGrad& job, const Patch& patch, const Pixel* pixels, int count) {
  float* copy = job.scratch;
  float* packed_dy = copy + (WeightGrad::chunk * grad_vectors + 1) * lanes;  // [tile][pixel][grad_channels]
  const int channels = job.channels;
  const float* all_dy = job.dy;
  for (int p = 0; p < count; ++p) {
    const float* dy = all_dy + pixels[p].output;
    for (int c = 0; c < channels; c += grad_channels) {
      __builtin_memcpy(packed_dy + c * count + p * grad_channels, dy + c, grad_channels * sizeof(float));
    }
  }
  for (const Segment *segment = patch.segments, *end = segment + patch.segment_count, *next = segment; segment != end;
       segment = next) {
    int length = next++->length;
    for (; next != end && next->weight == segment->weight + length && length + next->length <= grad_vectors * lanes;
         ++next)
      length += next->length;
    if (next > segment + 1) {
      const Strip strip{nullptr, pixels, count, copy, length, job.ahead};
      // A store that crosses cache lines is slow, and a short one seldom does.
      // NOLINTNEXTLINE(misc-redundant-expression): only where a vector has four lanes
      (segment->length <= 4 ? join_segments<4> : join_segments<lanes>)(job.input, segment, next, strip);
      weight_grad_strip(job, strip, packed_dy, job.gradient + segment->weight);
      continue;
    }
    for (int k = 0; k < length;) {
      // One vector alone would leave the FMA pipes half idle.
      const int width = (length - k + lanes - 1) / lanes == grad_vectors + 1 ? 2 : grad_vectors;
      const Strip strip{job.input + segment->input + k,   pixels,   count, copy,
                        least(width * lanes, length - k), job.ahead};
      weight_grad_strip(job, strip, packed_dy, job.gradient + segment->weight + k);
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

}  // namespace tercel::cpu::TERCEL_ISA
