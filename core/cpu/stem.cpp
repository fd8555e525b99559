// Steps for a StemPattern. Both work a pooled row at a time, from a few padded rows of the image that stay in cache.

#include <memory>
#include <numeric>

#include "core/cpu/matrix.h"

namespace tercel::cpu {
namespace {

// The geometry, and the image as padded rows of floats.
struct Stem {
  Stem(const StemPattern& match, const Kernels& kernels, Step& step)
      : conv(window_of(match.conv)),
        pool(window_of(match.pool)),
        row_length(conv.width.in * conv.in_channels),
        row_stride(
            std::max(conv.width.pad + conv.width.in, (conv.width.out - 1) * conv.width.stride + conv.width.size) *
            conv.in_channels),
        // Several pooled rows' worth, so that few image rows are converted twice.
        capacity(conv.height.size + conv.height.stride * (pool.height.size - 1 + 5 * pool.height.stride)),
        from_pixels(kernels.from_pixels) {
    if (match.image.is("from_pixels")) pixels = std::make_shared<PixelScale>(match.image, row_length);
    image = step.read(pixels ? match.image.input(0) : match.image);
    staging = scratch_for(step, sizeof(float) * capacity * row_stride);
  }

  int64_t pooled_rows() const { return int64_t{conv.batch} * pool.height.out; }
  int pooled_row_size() const { return pool.width.out * conv.out_channels; }

  Window conv, pool;
  int row_length, row_stride, capacity;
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
    for (; staged_ <= bottom; ++staged_) stage(staged_);
    return memory_ + (top - top_) * stem_.row_stride;
  }

 private:
  void stage(int row) {
    const int length = stem_.row_length;
    float* to = memory_ + (row - top_) * stem_.row_stride + stem_.conv.width.pad * stem_.conv.in_channels;
    const int64_t from = (int64_t{sample_} * stem_.conv.height.in + row) * length;
    if (!stem_.conv.height.holds(row)) {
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

void emit_forward(Lowering& lowering, const StemPattern& match, const PoolPattern& results) {
  const Matrix matrix(match.conv);
  const Kernels& kernels = matrix.kernels(lowering);
  const auto multiply = matrix.multiply(kernels);
  const Place weights = pack_weights(lowering, match.conv);
  Step& step = lowering.plan.add_step("stem", results.values ? results.values : results.taps);
  const Stem stem(match, kernels, step);
  const Window& conv = stem.conv;
  step.multiply_adds = conv.multiply_adds();
  step.read(weights);
  const Place bias = step.read(match.bias);
  const Place values = step.write(results.values);
  const Place taps = step.write(results.taps);

  const int run = conv.width.size * conv.in_channels;
  std::vector<Segment> segments(conv.height.size);
  for (int y = 0; y < conv.height.size; ++y) segments[y] = {y * stem.row_stride, y * run, run};
  std::vector<Pixel> pixels(conv.width.out);
  for (int x = 0; x < conv.width.out; ++x)
    pixels[x] = {x * conv.width.stride * conv.in_channels, x * conv.out_channels};

  const int workers = lowering.workers_for(step.multiply_adds / kernels.lanes);
  const int conv_row_size = conv.width.out * conv.out_channels;
  const WindowAxis pool = stem.pool.height;

  const Place ring = scratch_for(step, sizeof(float) * pool.size * conv_row_size);
  const Place row_list = scratch_for(step, sizeof(float*) * pool.size);

  lowering.define(step, workers, {conv.batch, {stem.image, values, taps}}, [=, &kernels](Worker worker) {
    StagedRows image(stem, worker);
    const Patch patch{segments.data(), static_cast<int>(segments.size()), pixels.data(),
                      static_cast<int>(pixels.size())};
    float** rows = worker.at<float*>(row_list);
    int next_row = 0;  // the ring holds the convolution's rows just before this one
    const Range mine = worker.share(stem.pooled_rows());
    for (int64_t pooled = mine.first; pooled < mine.last; ++pooled) {
      const auto sample = static_cast<int>(pooled / pool.out);
      const auto y = static_cast<int>(pooled % pool.out);
      if (y == 0) next_row = 0;
      for (int tap = 0; tap < pool.size; ++tap) {
        const int row = pool.source(y, tap);
        float* slot = pool.holds(row) ? worker.at(ring) + row % pool.size * conv_row_size : nullptr;
        rows[tap] = slot;
        if (!slot || row < next_row) continue;
        multiply({image.input_of(sample, row, row), weights.data(), run * patch.segment_count, stem.conv.out_channels,
                  slot, bias.data()},
                 patch);
        next_row = row + 1;
      }
      const int64_t at = pooled * stem.pooled_row_size();
      kernels.pool_row({rows, pool.size, stem.pool.width, stem.conv.out_channels,
                        values ? worker.at(values) + at : nullptr, taps ? worker.at<uint8_t>(taps) + at : nullptr});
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
  const std::optional<PoolPattern> pool = match_pool(tensor, uses);
  if (!pool) return false;
  const std::optional<StemPattern> forward = match_stem(*pool, uses);
  if (forward) emit_forward(lowering, *forward, *pool);
  return forward.has_value();
}

}  // namespace tercel::cpu
