#include "core/cpu/lowering.h"

namespace tercel::cpu {
namespace {

void emit_forward(Lowering& lowering, Tensor tensor, const PoolPattern& match) {
  const Window window = window_of(tensor);
  Step& step = lowering.plan.add_step("max_pool", match.values ? match.values : tensor);
  const Place x = step.read(match.input);
  const Place values = step.write(match.values);
  const Place taps = step.write(match.taps);
  const int workers = lowering.workers_for(tensor.size() * window.taps() / lowering.kernels.lanes);
  const int row_count = window.depth.size * window.height.size;
  const PerWorker row_lists(step, workers, sizeof(float*) * row_count);

  lowering.define(step, workers, [=, kernel = lowering.kernels.pool_row](Worker worker) {
    // The same window, over an image whose pixels are whole rows.
    Window by_row = window;
    by_row.width = {};
    const float** rows = row_lists.of<const float*>(worker.index);
    const Range mine = worker.share(int64_t{window.batch} * by_row.out_pixels());
    for (int64_t row = mine.first; row < mine.last; ++row) {
      for (int tap = 0; tap < row_count; ++tap) {
        const int64_t source = by_row.source(static_cast<int>(row), tap);
        rows[tap] = source < 0 ? nullptr : x.data() + source * window.width.in * window.in_channels;
      }
      const int64_t at = row * window.width.out * window.in_channels;
      kernel({rows, row_count, window.width, window.in_channels, values ? values.data() + at : nullptr,
              taps ? taps.data<uint8_t>() + at : nullptr});
    }
  });
}

// Windows overlap, so a sample belongs to one worker.
void emit_backward(Lowering& lowering, Tensor tensor) {
  const Window window = window_of(tensor);
  Step& step = lowering.plan.add_step("max_pool_grad", tensor);
  const Place dy = step.read(tensor.input(0));
  const Place taps = step.read(tensor.input(1));
  const Place dx = step.write(tensor);
  const int workers = lowering.workers_for(tensor.input(0).size());
  const WindowAxis &depth = window.depth, &height = window.height, &width = window.width;
  const auto offset = [&](int z, int y, int x) { return ((z * height.in + y) * width.in + x) * window.in_channels; };
  // Padding never wins, so a window may start in it.
  std::vector<int32_t> starts(window.out_pixels()), tap_offsets(window.taps());
  for (int i = 0; i < window.out_pixels(); ++i) {
    starts[i] = offset(depth.source(i / width.out / height.out, 0), height.source(i / width.out % height.out, 0),
                       width.source(i % width.out, 0));
  }
  for (int i = 0; i < window.taps(); ++i)
    tap_offsets[i] = offset(i / width.size / height.size, i / width.size % height.size, i % width.size);

  lowering.define(step, workers, [=](Worker worker) {
    const int64_t channels = window.in_channels, sample_size = window.in_pixels() * channels;
    const int32_t* tap_offset = tap_offsets.data();
    const Range mine = worker.share(window.batch);
    const float* gradients = dy.data() + mine.first * window.out_pixels() * channels;
    const uint8_t* winners = taps.data<uint8_t>() + mine.first * window.out_pixels() * channels;
    for (int64_t sample = mine.first; sample < mine.last; ++sample) {
      float* to = dx.data() + sample * sample_size;
      std::fill_n(to, sample_size, 0.0F);
      for (const int64_t start : starts) {
#pragma GCC unroll 4
        for (int64_t c = 0; c < channels; ++c) to[start + c + tap_offset[*winners++]] += *gradients++;
      }
    }
  });
}

}  // namespace

bool emit_pool(Lowering& lowering, Tensor tensor) {
  if (tensor.is("max_pool_grad")) {
    emit_backward(lowering, tensor);
    return true;
  }
  const std::optional<PoolPattern> match = match_pool(tensor, lowering.plan.uses());
  if (match) emit_forward(lowering, tensor, *match);
  return match.has_value();
}

}  // namespace tercel::cpu
