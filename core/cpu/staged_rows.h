#pragma once

#include <memory>

#include "core/cpu/lowering.h"

// The image that a first layer reads, a few rows at a time.

namespace tercel::cpu {

// The geometry, and the image as padded rows of floats. A 3-D convolution has an image for each frame of its result,
// whose rows hold those of the frames that it reads side by side.
struct Stem {
  Stem(const StemPattern& match, const Kernels& kernels, Step& step)
      : conv(window_of(match.conv)),
        pool(match.pool ? window_of(match.pool) : Window()),
        row_length(conv.width.in * conv.in_channels),
        frame_stride(
            std::max(conv.width.pad + conv.width.in, (conv.width.out - 1) * conv.width.stride + conv.width.size) *
            conv.in_channels),
        row_stride(conv.depth.size * frame_stride),
        // Several pooled rows' worth, so that few image rows are converted twice.
        capacity(conv.height.size + conv.height.stride * (pool.height.size - 1 + 5 * pool.height.stride)),
        from_pixels(kernels.from_pixels) {
    if (match.image.is("from_pixels")) pixels = std::make_shared<PixelScale>(match.image, row_length);
    image = step.read(pixels ? match.image.input(0) : match.image);
    staging = scratch_for(step, sizeof(float) * capacity * row_stride);
  }

  int64_t pooled_rows() const { return int64_t{conv.batch} * conv.depth.out * pool.height.out; }
  int pooled_row_size() const { return pool.width.out * conv.out_channels; }

  Window conv, pool;
  int row_length, frame_stride, row_stride, capacity;
  decltype(Kernels::from_pixels) from_pixels;
  std::shared_ptr<PixelScale> pixels;
  Place image, staging;
};

// A window of padded rows that slides down the images.
class StagedRows {
 public:
  StagedRows(const Stem& stem, Worker worker) : stem_(stem), worker_(worker), memory_(worker.at(stem.staging)) {
    std::fill_n(memory_, stem.capacity * stem.row_stride, 0.0F);
  }

  // The input of the convolution's row `first`, with that of the rows up to `last` after it.
  const float* input_of(int sample, int first, int last) {
    const WindowAxis& axis = stem_.conv.height;
    const int top = axis.source(first, 0);
    const int bottom = axis.source(last, axis.size - 1);
    if (sample != sample_ || top < top_ || bottom >= top_ + stem_.capacity) {
      sample_ = sample;
      top_ = top;
      staged_ = top;
    }
    for (; staged_ <= bottom; ++staged_) {
      for (int tap = 0; tap < stem_.conv.depth.size; ++tap) stage(staged_, tap);
    }
    return memory_ + (top - top_) * stem_.row_stride;
  }

 private:
  void stage(int row, int tap) {
    const Window& conv = stem_.conv;
    const int length = stem_.row_length, frame = conv.depth.source(sample_ % conv.depth.out, tap);
    float* to =
        memory_ + (row - top_) * stem_.row_stride + tap * stem_.frame_stride + conv.width.pad * conv.in_channels;
    const int64_t from = ((int64_t{sample_} / conv.depth.out * conv.depth.in + frame) * conv.height.in + row) * length;
    if (!conv.height.holds(row) || !conv.depth.holds(frame)) {
      std::fill_n(to, length, 0.0F);
    } else if (stem_.pixels) {
      stem_.from_pixels(worker_.at<uint8_t>(stem_.image) + from, stem_.pixels->scale.data(),
                        stem_.pixels->offset.data(), length, to);
    } else {
      std::copy_n(worker_.at(stem_.image) + from, length, to);
    }
  }

  const Stem& stem_;
  Worker worker_;
  float* memory_;
  int sample_ = -1;
  int top_ = 0;
  int staged_ = 0;
};

}  // namespace tercel::cpu
