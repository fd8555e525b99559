#include "core/cpu/lowering.h"

namespace tercel::cpu {
namespace {

// What a pool and its gradient touch. The image is the side that is not pooled.
struct Pool {
  Pool(Step& step, Place image, Place values, Place taps)
      : window(window_of(step.tensor)),
        image(image),
        values(values),
        taps(taps),
        row_list(scratch_for(step, sizeof(float*) * row_count())) {}

  int row_count() const { return window.depth.size * window.height.size; }
  int64_t rows_a_sample() const { return int64_t{window.depth.out} * window.height.out; }
  Slices slices() const { return {window.batch, {image, values, taps}}; }

  void for_each_row(Worker worker, Range pooled_rows, void (*kernel)(const PoolRow&)) const {
    // The same window, over an image whose pixels are whole rows.
    Window by_row = window;
    by_row.width = {};
    const auto overlaps = [](const WindowAxis& axis) { return axis.size > axis.stride; };
    float** rows = worker.at<float*>(row_list);
    for (int64_t row = pooled_rows.first; row < pooled_rows.last; ++row) {
      for (int tap = 0; tap < row_count(); ++tap) {
        const int64_t source = by_row.source(static_cast<int>(row), tap);
        rows[tap] = source < 0 ? nullptr : worker.at(image) + source * window.width.in * window.in_channels;
      }
      const int64_t at = row * window.width.out * window.in_channels;
      kernel({rows, row_count(), window.width, window.in_channels, values ? worker.at(values) + at : nullptr,
              taps ? worker.at<uint8_t>(taps) + at : nullptr,
              overlaps(window.depth) || overlaps(window.height) || overlaps(window.width)});
    }
  }

  Window window;
  Place image, values, taps, row_list;
};

void emit_forward(Lowering& lowering, Tensor tensor, const PoolPattern& match) {
  Step& step = lowering.plan.add_step("max_pool", match.values ? match.values : tensor);
  const Place image = step.read(match.input), values = step.write(match.values);
  const Pool pool(step, image, values, step.write(match.taps));
  const int workers = lowering.workers_for(tensor.size() * pool.window.taps() / lowering.kernels.lanes);
  lowering.define(step, workers, pool.slices(),
                  [=, kernel = lowering.kernels_for(pool.window.in_channels).pool_row](Worker worker) {
                    pool.for_each_row(worker, worker.share(pool.window.batch * pool.rows_a_sample()), kernel);
                  });
}

// Windows overlap, so a sample belongs to one worker.
void emit_backward(Lowering& lowering, Tensor tensor) {
  Step& step = lowering.plan.add_step("max_pool_grad", tensor);
  const Place dy = step.read(tensor.input(0)), taps = step.read(tensor.input(1));
  const Pool pool(step, step.write(tensor), dy, taps);
  const int64_t sample_size = tensor.size() / pool.window.batch;
  lowering.define(step, lowering.workers_for(tensor.input(0).size()), pool.slices(),
                  [=, kernel = lowering.kernels_for(pool.window.in_channels).pool_row_grad](Worker worker) {
                    const Range mine = worker.share(pool.window.batch);
                    for (int64_t sample = mine.first; sample < mine.last; ++sample) {
                      std::fill_n(worker.at(pool.image) + sample * sample_size, sample_size, 0.0F);
                      pool.for_each_row(worker, {sample * pool.rows_a_sample(), (sample + 1) * pool.rows_a_sample()},
                                        kernel);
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
