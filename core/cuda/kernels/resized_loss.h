#pragma once

#include "core/cuda/kernels/body.h"
#include "core/plan/bodies.h"

// The bodies of a ResizedLossPattern. An enlarged logit is worked out from its four small ones wherever it is needed.

namespace tercel::cuda {

struct ResizedLogits {
  // A thread holds one pixel's logits.
  static constexpr int most_classes = 160;

  Resizing size;
  const float *small, *labels;

  // The logits along one enlarged row, which counts through the whole batch.
  struct Row {
    const float *upper, *lower;
    float share;
    int classes;

    TERCEL_PORTABLE float at(const ResizeAxis::Source& x, int k) const {
      const auto down = [&](int column) {
        return upper[column * classes + k] * (1 - share) + lower[column * classes + k] * share;
      };
      return down(x.low) * (1 - x.share) + down(x.high) * x.share;
    }
  };
  TERCEL_PORTABLE Row row(int index) const {
    const ResizeAxis::Source y = size.height.source(index % size.height.out);
    const int stride = size.width.in * size.channels;
    const float* sample = small + index / size.height.out * size.height.in * stride;
    return {sample + y.low * stride, sample + y.high * stride, y.share, size.channels};
  }
};

// For each enlarged pixel: its loss, or the two parts of its softmax's divisor, which the gradient needs.
struct ResizedLossBody {
  int count;
  ResizedLogits logits;
  float *losses, *divisors;

  TERCEL_PORTABLE void operator()(int pixel) const {
    const int classes = logits.size.channels;
    const ResizedLogits::Row row = logits.row(pixel / logits.size.width.out);
    const ResizeAxis::Source x = logits.size.width.source(pixel % logits.size.width.out);
    float enlarged[ResizedLogits::most_classes];
    enlarged[0] = row.at(x, 0);
    for (int k = 1; k < classes; ++k) enlarged[k] = row.at(x, k);
    if (losses) return CrossEntropyBody{classes}({{enlarged, logits.labels + pixel}, losses + pixel}, 0);
    const LogSumExp divisor(enlarged, classes);
    Pack<2>{{divisor.most, divisor.total}}.store(divisors + 2 * int64_t{pixel});
  }
};

// The gradient, gathered across but not yet down: [batch, enlarged height, small width, classes].
struct ResizedLossGradBody {
  int count;
  ResizedLogits logits;
  const float *divisors, *dy;
  float* narrowed;

  TERCEL_PORTABLE void operator()(int i) const {
    const ResizeAxis& width = logits.size.width;
    const int classes = logits.size.channels, k = i % classes;
    const int column = i / classes % width.in, line = i / classes / width.in;
    const ResizedLogits::Row row = logits.row(line);
    float total = 0;
    for (int x = width.first_reader(column); x < width.out && width.source(x).low <= column; ++x) {
      const int pixel = line * width.out + x;
      const float label = logits.labels[pixel];
      if (!is_class(label, classes)) continue;
      const auto divisor = Pack<2>::load(divisors + 2 * int64_t{pixel});
      const float chance = std::exp(row.at(width.source(x), k) - divisor[0]) / divisor[1];
      total += width.weight(x, column) * (chance - (label == static_cast<float>(k) ? 1 : 0)) * dy[pixel];
    }
    narrowed[i] = total;
  }
};

}  // namespace tercel::cuda
