#pragma once

#include "core/cuda/kernels/body.h"
#include "core/plan/bodies.h"

namespace tercel::cuda {

// The tile body of a ResizedLossPattern. A block takes one enlarged row, which counts through the whole batch. It holds
// that row at the small width, and works out an enlarged logit from two of those wherever it is needed.
struct ResizedLossBody {
  static constexpr int threads = 128;
  static constexpr int resident_blocks = 8;

  // One enlarged pixel's.
  struct Logits {
    const float *low, *high;
    float share;

    TERCEL_PORTABLE float operator[](int k) const { return low[k] * (1 - share) + high[k] * share; }
  };
  // The gradient by logit k of an enlarged pixel is exp(logit - most) * scale, less `dy` at its label.
  struct Pixel {
    ResizeAxis::Source source;
    float most, scale, dy;
    int label;
  };

  int blocks;
  Resizing size;
  const float *small, *labels, *dy;
  // The losses. With `dy` it is their gradient, gathered across but not yet down: [rows, small width, classes].
  float* result;

  TERCEL_PORTABLE int row_length() const { return size.width.in * size.channels; }
  TERCEL_PORTABLE int64_t shared_bytes() const {
    return int64_t{sizeof(float)} * row_length() + int64_t{sizeof(Pixel)} * size.width.out;
  }

  template <class Team>
  TERCEL_PORTABLE void operator()(const Team& team, int line, float* row) const {
    const int classes = size.channels, first_pixel = line * size.width.out;
    const auto logits_at = [&](const ResizeAxis::Source& x) {
      return Logits{row + x.low * classes, row + x.high * classes, x.share};
    };
    const ResizeAxis::Source y = size.height.source(line % size.height.out);
    const float* sample = small + line / size.height.out * size.height.in * row_length();
    const Logits down{sample + y.low * row_length(), sample + y.high * row_length(), y.share};
    team.for_each(row_length(), [&](int i) { row[i] = down[i]; });

    auto* pixels = reinterpret_cast<Pixel*>(row + row_length());
    team.for_each(size.width.out, [&](int x) {
      const ResizeAxis::Source source = size.width.source(x);
      const Logits logits = logits_at(source);
      const LogSumExp divisor(logits, classes);
      const float label = labels[first_pixel + x];
      const bool counts = is_class(label, classes);
      if (dy) {
        const float weight = counts ? dy[first_pixel + x] : 0;
        pixels[x] = {source, divisor.most, weight / divisor.total, weight, counts ? static_cast<int>(label) : -1};
      } else {
        result[first_pixel + x] = counts ? divisor.loss(logits[static_cast<int>(label)]) : 0;
      }
    });
    if (!dy) return;

    team.for_each(row_length(), [&](int i) {
      const int column = i / classes, k = i % classes;
      float total = 0;
      for (int x = size.width.first_reader(column); x < size.width.out && pixels[x].source.low <= column; ++x) {
        const Pixel& pixel = pixels[x];
        const float chance = std::exp(logits_at(pixel.source)[k] - pixel.most) * pixel.scale;
        total += pixel.source.weight(column) * (pixel.label == k ? chance - pixel.dy : chance);
      }
      result[line * row_length() + i] = total;
    });
  }
};

}  // namespace tercel::cuda
