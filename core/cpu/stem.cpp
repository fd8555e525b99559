// Steps for a first layer. They work a row at a time, from a few padded rows of the image that stay in cache.

#include <numeric>

#include "core/cpu/matrix.h"
#include "core/cpu/stem_rows.h"

namespace tercel::cpu {
namespace {

void emit_unpooled(Lowering& lowering, Tensor tensor, const ConvPattern& match) {
  Step& step = lowering.plan.add_step("stem", tensor);
  const Stem stem({match.conv.input(0), match.conv}, lowering.kernels, step);
  const StemRows rows(lowering, step, stem, match.conv, false);
  const Place bias = step.read(match.bias), y = step.write(tensor);
  const int64_t height = stem.conv.height.out, row_size = int64_t{stem.conv.width.out} * stem.conv.out_channels;
  const int workers = lowering.workers_for(step.multiply_adds / lowering.kernels.lanes);
  lowering.define(step, workers, {stem.conv.batch, {stem.image, y}}, [=, activation = match.activation](Worker worker) {
    StagedRows image(stem, worker);
    const Range mine = worker.share(stem.conv.batch * height);
    for (int64_t row = mine.first; row < mine.last; ++row) {
      float* output = worker.at(y) + row * row_size;
      Upcoming upcoming;
      upcoming.add(output + row_size, row_size);
      rows.compute(worker, image, static_cast<int>(row / height), static_cast<int>(row % height),
                   {.output = output, .bias = bias.data(), .activation = activation, .ahead = upcoming.ahead()});
    }
  });
}

void emit_forward(Lowering& lowering, const StemPattern& match, const PoolPattern& results) {
  const Matrix matrix(match.conv);
  const Kernels& kernels = matrix.kernels(lowering);
  Step& step = lowering.plan.add_step("stem", results.values ? results.values : results.taps);
  const Stem stem(match, kernels, step);
  const bool by_winograd = lowering.plan.uses().fixed(match.conv.input(1)) && StemRows::suits_winograd(stem.conv);
  const StemRows conv_rows(lowering, step, stem, match.conv, by_winograd);
  const Place bias = step.read(match.bias);
  const Place values = step.write(results.values);
  const Place taps = step.write(results.taps);

  const int workers = lowering.workers_for(step.multiply_adds / kernels.lanes);
  const WindowAxis pool = stem.pool.height;
  const int together = conv_rows.together();
  const int64_t slots = round_up(pool.size + together - 1, together);
  const Place ring = scratch_for(step, sizeof(float) * slots * conv_rows.stride());
  const Place row_list = scratch_for(step, sizeof(float*) * pool.size);

  lowering.define(step, workers, {stem.conv.batch, {stem.image, values, taps}}, [=, &kernels](Worker worker) {
    StagedRows image(stem, worker);
    const auto slot = [&](int row) { return worker.at(ring) + row % slots * conv_rows.stride(); };
    float** rows = worker.at<float*>(row_list);
    int next_row = 0;  // the ring holds the convolution's rows just before this one
    const Range mine = worker.share(stem.pooled_rows());
    for (int64_t pooled = mine.first; pooled < mine.last; ++pooled) {
      const auto sample = static_cast<int>(pooled / pool.out);
      const auto y = static_cast<int>(pooled % pool.out);
      if (y == 0) next_row = 0;
      for (int tap = 0; tap < pool.size; ++tap) {
        const int row = pool.source(y, tap), first = row / together * together;
        rows[tap] = pool.holds(row) ? slot(row) : nullptr;
        if (!rows[tap] || row < next_row) continue;
        conv_rows.compute(worker, image, sample, first, {.output = slot(first), .bias = bias.data()});
        next_row = first + together;
      }
      const int64_t at = pooled * stem.pooled_row_size();
      kernels.pool_row({.rows = rows,
                        .row_count = pool.size,
                        .width = stem.pool.width,
                        .channels = stem.conv.out_channels,
                        .values = values ? worker.at(values) + at : nullptr,
                        .taps = taps ? worker.at<uint8_t>(taps) + at : nullptr,
                        .bias = by_winograd ? bias.data() : nullptr});
    }
  });
}

// How a SparseWeightGrad lays out its copy of the image.
struct Columns {
  Columns(const Window& conv, const Window& pool, int lanes)
      : rows(conv.height.size + conv.height.stride * (pool.height.size - 1)), run(conv.width.size * conv.in_channels) {
    // A load that crosses cache lines costs two, so some padding pays if it starts every window on a vector.
    const auto aligned = static_cast<int>(round_up(run, lanes / std::gcd(lanes, conv.height.stride)));
    if (aligned < 2 * run) run = aligned;
    stride = static_cast<int>(round_up(int64_t{rows} * run, lanes));
    window = static_cast<int>(round_up(int64_t{conv.height.size} * run, lanes));
    constexpr int floats_in_l1 = 6144;
    const int fit = std::max(floats_in_l1 / (stride * pool.width.stride), 16);
    pixels = static_cast<int>(divide_up(pool.width.out, divide_up(pool.width.out, fit)));
    floats = (pixels * pool.width.stride + pool.width.size) * stride;
    for (int tap = 0; tap < pool.taps(); ++tap)
      tap_offsets.push_back(tap / pool.width.size * conv.height.stride * run + tap % pool.width.size * stride);
  }

  int rows, run, stride, window;
  int pixels;  // pooled ones, at a time
  int floats;
  std::vector<int32_t> tap_offsets;
};

void emit_backward(Lowering& lowering, const StemPattern& match) {
  const Kernels& kernels = lowering.kernels;
  Step& step = lowering.plan.add_step("stem_weight_grad", match.conv);
  const Stem stem(match, kernels, step);
  const Window &conv = stem.conv, &pool = stem.pool;
  step.multiply_adds = match.pool.input(0).size() * conv.taps() * conv.in_channels;
  const Place dy = step.read(match.pool.input(0));
  const Place taps = step.read(match.pool.input(1));

  const Columns layout(conv, pool, kernels.lanes);
  const Place columns = scratch_for(step, sizeof(float) * layout.floats);
  const int workers = lowering.workers_for(step.multiply_adds / kernels.lanes);
  const int gradient_size = conv.out_channels * layout.window;
  const PerWorker partial(step, workers, sizeof(float) * gradient_size);

  lowering.define(step, workers, {conv.batch, {stem.image, dy, taps}}, [=, &kernels](Worker worker) {
    StagedRows image(stem, worker);
    const WindowAxis &down = stem.pool.height, &across = stem.pool.width;
    const int pixel_stride = stem.conv.width.stride * stem.conv.in_channels;
    if (worker.begins) std::fill_n(partial.of(worker.index), gradient_size, 0.0F);
    const Range mine = worker.share(stem.pooled_rows());
    for (int64_t pooled = mine.first; pooled < mine.last; ++pooled) {
      const int top = down.source(static_cast<int>(pooled % down.out), 0);
      const float* rows = image.input_of(static_cast<int>(pooled / down.out), top, top + down.size - 1);
      for (int x = 0; x < across.out; x += layout.pixels) {
        const int pixels = std::min(layout.pixels, across.out - x), left = across.source(x, 0);
        // A tap in the pool's padding never wins, so those columns are left out.
        const int first = std::max(left, 0), last = std::min(across.source(x + pixels - 1, across.size), across.in);
        const int64_t at = pooled * stem.pooled_row_size() + int64_t{x} * stem.conv.out_channels;
        kernels.sparse_weight_grad({.image = rows + first * pixel_stride,
                                    .row_stride = stem.row_stride,
                                    .pixel_stride = pixel_stride,
                                    .rows = layout.rows,
                                    .run = layout.run,
                                    .columns = worker.at(columns),
                                    .column_count = last - first,
                                    .column_stride = layout.stride,
                                    .first_window = (left - first) * layout.stride,
                                    .tap_offsets = layout.tap_offsets.data(),
                                    .pooled_stride = across.stride * layout.stride,
                                    .window = layout.window,
                                    .dy = worker.at(dy) + at,
                                    .taps = worker.at<uint8_t>(taps) + at,
                                    .pixels = pixels,
                                    .channels = stem.conv.out_channels,
                                    .gradient = partial.of(worker.index)});
      }
    }
  });

  Step& merge = lowering.plan.add_step("merge", match.conv);
  merge.read(partial.place());
  lowering.define(merge, 1, [=, result = merge.write(match.conv)](Worker) {
    const int run = conv.width.size * conv.in_channels, rows = conv.height.size;
    for (int i = 0; i < conv.out_channels * rows * run; ++i) {
      const int at = i / run / rows * layout.window + i / run % rows * layout.run + i % run;
      float total = 0;
      for (int worker = 0; worker < workers; ++worker) total += partial.of(worker)[at];
      result.data()[i] = total;
    }
  });
}

}  // namespace

bool emit_stem(Lowering& lowering, Tensor tensor) {
  if (!lowering.fuse) return false;
  const Uses& uses = lowering.plan.uses();
  if (const auto backward = match_stem_weight_grad(tensor, uses)) {
    emit_backward(lowering, *backward);
    return true;
  }
  if (const auto unpooled = match_conv_of_pixels(tensor, uses)) {
    emit_unpooled(lowering, tensor, *unpooled);
    return true;
  }
  const std::optional<PoolPattern> pool = match_pool(tensor, uses);
  if (!pool) return false;
  const std::optional<StemPattern> forward = match_stem(*pool, uses, /*by_frame=*/true);
  if (forward) emit_forward(lowering, *forward, *pool);
  return forward.has_value();
}

}  // namespace tercel::cpu
