#include "core/cpu/matrix.h"

#include <array>
#include <cstring>

#include "core/passes/pointwise.h"

namespace tercel::cpu {
namespace {

// to[column][row] = from[row][column], for a square of four.
void transpose_square(const float* from, int64_t from_stride, float* to, int64_t to_stride) {
  using Four = float __attribute__((vector_size(16)));
  Four rows[4];
  for (int i = 0; i < 4; ++i) std::memcpy(&rows[i], from + i * from_stride, sizeof(Four));
  const auto low = [](Four a, Four b) { return Four{a[0], b[0], a[1], b[1]}; };
  const auto high = [](Four a, Four b) { return Four{a[2], b[2], a[3], b[3]}; };
  const Four a = low(rows[0], rows[2]), b = low(rows[1], rows[3]), c = high(rows[0], rows[2]),
             d = high(rows[1], rows[3]);
  const Four columns[4]{low(a, b), high(a, b), low(c, d), high(c, d)};
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) std::memcpy(to + i * to_stride, &columns[i], sizeof(Four));
}

void transpose(const float* from, int64_t rows, int64_t columns, float* to, int64_t to_stride) {
  const int64_t whole_rows = rows / 4 * 4, whole_columns = columns / 4 * 4;
  for (int64_t column = 0; column < whole_columns; column += 4) {
    for (int64_t row = 0; row < whole_rows; row += 4)
      transpose_square(from + row * columns + column, columns, to + column * to_stride + row, to_stride);
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = row < whole_rows ? whole_columns : 0; column < columns; ++column)
      to[column * to_stride + row] = from[row * columns + column];
  }
}

bool is_depthwise(const Step& step) { return window_of(step.tensor).is_depthwise(); }

}  // namespace

Matrix::Matrix(Tensor conv) : window(window_of(conv)), backward(conv.is("conv_input_grad")) {
  if (mixes_no_pixels(window))
    window = {window.batch * window.in_pixels(), window.in_channels, window.out_channels, window.groups};
}

// A depthwise tile's inputs must stay in L1 too, for the next tile.
int Matrix::slab_width(int panel_width) const {
  if (!window.is_depthwise()) return 2 * panel_width;
  constexpr int floats_in_l1 = 6144;
  const int64_t fit = std::max(floats_in_l1 / (3 * window.taps()), panel_width);
  return static_cast<int>(round_up(divide_up(channels(), divide_up(channels(), fit)), panel_width));
}

void Matrix::pack_panel(const float* weights, int first, const Kernels& kernels, float* panel) const {
  const int64_t width = kernels.panel_width;
  copy_panel(weights, first, kernels.panel_width, panel);
  if (!is_paired(kernels)) return;
  constexpr int widest_panel = 32;
  std::array<float, 2 * widest_panel> rows{};
  for (float *pair = panel, *end = panel + depth() * width; pair != end; pair += 2 * width) {
    std::copy_n(pair, 2 * width, rows.begin());
    for (int64_t c = 0; c < width; ++c) {
      pair[2 * c] = rows[c];
      pair[2 * c + 1] = rows[width + c];
    }
  }
}

void Matrix::copy_panel(const float* weights, int first, int width, float* panel) const {
  const int count = std::min(width, channels() - first);
  const int64_t length = depth();
  if (count < width) std::fill_n(panel, length * width, 0.0F);
  if (!backward) return transpose(weights + first * length, count, length, panel, width);
  if (window.is_depthwise())
    return transpose(weights + first * length, count, length, panel + (length - 1) * width, -width);
  const int64_t taps = window.taps(), outputs = inputs(), stride = channels();
  for (int64_t tap = taps - 1; tap >= 0; --tap) {
    for (int64_t output = 0; output < outputs; ++output, panel += width) {
      const float* from = weights + (output * taps + tap) * stride + first;
      int done = 0;
      for (; done + 8 <= count; done += 8) std::memcpy(panel + done, from + done, 8 * sizeof(float));
      for (; done < count; ++done) panel[done] = from[done];
    }
  }
}

Place pack_weights(const Lowering& lowering, Tensor conv) {
  const Matrix matrix(conv);
  const Kernels& kernels = matrix.kernels(lowering);
  const int width = kernels.panel_width;
  const int64_t panels = divide_up(matrix.channels(), width);
  const int64_t panel_size = int64_t{matrix.depth()} * width;
  const int64_t total = matrix.groups() * panels;
  Step& step = lowering.plan.add_step("pack_weights", conv);
  const Place weights = step.read(conv.input(1));
  const Place packed = step.produce(total * panel_size * sizeof(float));
  lowering.define(step, lowering.workers_for(total * panel_size), [=, &kernels](Worker worker) {
    const Range mine = worker.share(total);
    for (int64_t i = mine.first; i < mine.last; ++i) {
      const float* group = weights.data() + i / panels * matrix.depth() * matrix.channels();
      matrix.pack_panel(group, static_cast<int>(i % panels) * width, kernels, packed.data() + i * panel_size);
    }
  });
  return packed;
}

ConvPlaces::ConvPlaces(Step& step, const ConvPattern& match, Tensor input)
    : x(step.read(input ? input : match.conv.input(0))),
      bias(step.read(match.bias)),
      residual(step.read(match.residual)),
      y(step.write(step.tensor)),
      activation(match.activation) {
  step.multiply_adds = window_of(match.conv).multiply_adds();
  step.may_overwrite(residual);
}

Product ConvPlaces::ending(Worker worker, int64_t pixel, int64_t channel, int channels) const {
  return {.channels = channels,
          .output = worker.at(y) + pixel + channel,
          .bias = bias ? bias.data() + channel : nullptr,
          .residual = residual ? worker.at(residual) + pixel + channel : nullptr,
          .activation = activation,
          .ahead = worker.ahead};
}

// A depthwise gradient is summed as [tap][channel], which the merge turns round.
PartialGradients::PartialGradients(Lowering& lowering, Step& step, int workers)
    : size_(step.tensor.size()),
      result_(step.produce(size_ * sizeof(float))),
      others_(step, workers - 1, size_ * sizeof(float)) {
  Step& merge = lowering.plan.add_step("merge", step.tensor);
  merge.read(result_);
  merge.read(others_.place());
  const Place total = merge.write(step.tensor);
  const bool turns = is_depthwise(step);
  if (!turns) merge.may_overwrite(result_);
  const int merging = turns ? 1 : lowering.workers_for(size_ * (workers - 1));
  lowering.define(merge, merging, [=, *this, channels = step.tensor.dim(0)](Worker worker) {
    const Range mine = worker.share(size_);
    float* sums = result_.data();
    for (int other = 0; other < workers - 1; ++other) {
      const float* part = others_.of(other);
#pragma omp simd
      for (int64_t i = mine.first; i < mine.last; ++i) sums[i] += part[i];
    }
    if (turns) {
      transpose(sums, size_ / channels, channels, total.data(), size_ / channels);
    } else if (sums != total.data()) {
      std::copy(sums + mine.first, sums + mine.last, total.data() + mine.first);
    }
  });
}

float* PartialGradients::of(Worker worker) const {
  float* sums = worker.index == 0 ? result_.data() : others_.of(worker.index - 1);
  if (worker.begins) std::fill_n(sums, size_, 0.0F);
  return sums;
}

}  // namespace tercel::cpu
