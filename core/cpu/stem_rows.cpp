#include "core/cpu/stem_rows.h"

#include "core/cpu/matrix.h"

namespace tercel::cpu {
namespace {

constexpr int planes = 6, taps = 3;

// With room for a vector to spill.
int64_t padded(int64_t floats) { return round_up(floats, 16); }

// Staged rows come as [y][frame], and packed weights as [frame][y].
int packed_row(const Window& conv, int staged) {
  return staged % conv.depth.size * conv.height.size + staged / conv.depth.size;
}

}  // namespace

bool StemRows::suits_winograd(const Window& conv) {
  return divide_up(conv.height.size, conv.height.stride) == taps &&
         conv.depth.size * conv.width.size * conv.in_channels >= 5;
}

StemRows::StemRows(const Lowering& lowering, Step& step, const Stem& stem, Tensor conv, bool by_winograd)
    : conv_(stem.conv),
      kernels_(&Matrix(conv).kernels(lowering)),
      multiply_(Matrix(conv).multiply(*kernels_)),
      by_winograd_(by_winograd),
      run_(conv_.width.size * conv_.in_channels),
      row_stride_(padded(int64_t{conv_.width.out} * conv_.out_channels) + 16),
      weights_(pack_weights(lowering, conv)) {
  step.multiply_adds = conv_.multiply_adds();
  const int frames = conv_.depth.size, height = conv_.height.size;
  for (int i = 0; i < height * frames; ++i)
    segments_.push_back({i * stem.frame_stride, (by_winograd ? i : packed_row(conv_, i)) * run_, run_});
  if (conv_.in_channels == 1 && (run_ == 3 || run_ == 5) && conv_.width.stride <= 2)
    multiply_ = kernels_->multiply_grey;
  for (int x = 0; x < conv_.width.out; ++x)
    pixels_.push_back({x * conv_.width.stride * conv_.in_channels, x * conv_.out_channels});
  if (by_winograd) {
    // The products of a piece of a row stay in L1 until they are transformed.
    constexpr int floats_in_l1 = 7168;
    constexpr int whole_tiles = 18;
    piece_ = std::max(floats_in_l1 / planes / conv_.out_channels / whole_tiles, 1) * whole_tiles;
    piece_stride_ = padded(int64_t{piece_} * conv_.out_channels) + 16;
    line_ = conv_.height.stride * stem.row_stride;
    line_stride_ = padded(line_);
    plane_weights_ = round_up(conv_.out_channels, kernels_->panel_width) * conv_.height.stride * frames * run_;
    lines_ = scratch_for(step, sizeof(float) * planes * line_stride_);
    products_ = scratch_for(step, sizeof(float) * planes * piece_stride_);
    weights_ = transform_weights(lowering, conv, weights_);
  }
  step.read(weights_);
}

// To [plane][panel][phase][frame][run][panel_width]. The phases that have only two taps get a third of zeros.
Place StemRows::transform_weights(const Lowering& lowering, Tensor conv, Place packed) const {
  const int row = run_ * kernels_->panel_width, tap = conv_.height.stride * conv_.depth.size * row;
  const int64_t rows = std::ssize(segments_);
  Step& step = lowering.plan.add_step("winograd_weights", conv);
  step.read(packed);
  const Place transformed = step.produce(sizeof(float) * planes * plane_weights_);
  const Place filled = scratch_for(step, sizeof(float) * taps * tap);
  lowering.define(
      step, 1, [=, window = conv_, plane = plane_weights_, transform = kernels_->winograd_weight_lines](Worker worker) {
        std::fill_n(worker.at(filled), taps * tap, 0.0F);
        for (int64_t i = 0; i < plane / tap; ++i) {
          for (int r = 0; r < rows; ++r)
            std::copy_n(packed.data() + (i * rows + packed_row(window, r)) * row, row,
                        worker.at(filled) + int64_t{r} * row);
          transform(worker.at(filled), tap, tap, transformed.data() + i * tap, plane);
        }
      });
  return transformed;
}

void StemRows::compute(Worker worker, StagedRows& image, int sample, int first, Product ending) const {
  // The zero taps read a little past the window of the fourth row.
  if (by_winograd_) return compute_four(worker, image.input_of(sample, first, first + 4), ending.output);
  ending.input = image.input_of(sample, first, first);
  ending.weights = weights_.data();
  ending.depth = conv_.taps() * conv_.in_channels;
  ending.channels = conv_.out_channels;
  multiply_(ending, {segments_.data(), static_cast<int>(segments_.size()), pixels_.data(), conv_.width.out});
}

void StemRows::compute_four(Worker worker, const float* input, float* output) const {
  const int phases = conv_.height.stride, frames = conv_.depth.size, channels = conv_.out_channels;
  float *lines = worker.at(lines_), *products = worker.at(products_);
  kernels_->winograd_input_lines(input, line_, line_, lines, line_stride_);
  for (int x = 0; x < conv_.width.out; x += piece_) {
    const int count = std::min(piece_, conv_.width.out - x);
    for (int plane = 0; plane < planes; ++plane) {
      // The last plane's weights are the third taps alone.
      const int used = plane == planes - 1 ? conv_.height.size - 2 * phases : phases;
      multiply_({lines + plane * line_stride_ + pixels_[x].input, weights_.data() + plane * plane_weights_,
                 phases * frames * run_, channels, products + plane * piece_stride_},
                {segments_.data(), used * frames, pixels_.data(), count});
    }
    kernels_->winograd_output_lines(products, piece_stride_, count * channels, output + pixels_[x].output, row_stride_);
  }
}

}  // namespace tercel::cpu
