#include "core/cpu/depthwise.h"

#include <memory>

namespace tercel::cpu {
namespace {

using Stride = DepthwiseRow::Stride;

// Along one axis, where a square starts and which of its pixels are in the image.
struct Extent {
  Extent(int start, int side, int step, int size)
      : start(start),
        top(std::clamp(start, 0, size) / static_cast<double>(size)),
        bottom(std::clamp(start + (side - 1) * step + 1, 0, size) / static_cast<double>(size)) {
    for (int i = 0; i < side; ++i) held |= start + i * step >= 0 && start + i * step < size ? 1U << i : 0;
  }
  int start;
  double top, bottom;  // as fractions of the image
  uint16_t held = 0;
};

struct Extents {
  Extent read, written;
};

// With dilation, the pixels of each phase make an image of their own.
std::vector<Extents> divide_axis(const WindowAxis& axis, bool backward, Stride stride) {
  const int step = axis.dilation, side = DepthwiseRow::written_side(stride);
  const int read_size = backward ? axis.out : axis.in, written_size = backward ? axis.in : axis.out;
  const auto first_read = [&](int written) {
    if (stride == Stride::half) return (written + axis.pad) / 2 - axis.size / 2;
    return backward ? written + axis.pad - (axis.size - 1) * step : axis.source(written, 0);
  };
  std::vector<Extents> squares;
  for (int block = stride == Stride::half ? -(axis.pad % 2) : 0; block < written_size; block += side * step) {
    for (int start = block; start < std::min(block + step, written_size); ++start) {
      squares.push_back({{first_read(start), DepthwiseRow::read_side(stride, axis.size), step, read_size},
                         {start, side, step, written_size}});
    }
  }
  return squares;
}

// A convolution as rows of squares, each a slab of channels at a time.
class SquareRows {
 public:
  SquareRows(const Lowering& lowering, Tensor conv) : matrix_(conv) {
    const Window& window = matrix_.window;
    const bool backward = matrix_.backward;
    const Stride stride = window.width.stride == 1 ? Stride::one : backward ? Stride::half : Stride::two;
    const int channels = window.in_channels;
    const int read_width = backward ? window.width.out : window.width.in,
              written_width = backward ? window.width.in : window.width.out;
    const auto steps = [&](int64_t width) {
      return DepthwiseRow::Steps{width * channels * window.height.dilation, int64_t{channels} * window.width.dilation};
    };
    const auto square = [&](Extent y, Extent x, int width) {
      return Square{(y.start * width + x.start) * channels, y.held, x.held};
    };
    shape_ = {window.width.size, stride, steps(read_width), steps(written_width)};
    const std::vector<Extents> across = divide_axis(window.width, backward, stride);
    const std::vector<Extents> down = divide_axis(window.height, backward, stride);
    for (size_t i = 0; i < down.size(); ++i) {
      const Extents& y = down[i];
      for (const Extent extent : {y.read, y.written}) {
        const double done = static_cast<double>(i + 1) / static_cast<double>(down.size());
        reach_ = {std::max(reach_.ahead, extent.bottom - done), std::max(reach_.behind, done - extent.top)};
      }
      for (const Extents& x : across)
        pairs_.push_back({square(y.read, x.read, read_width), square(y.written, x.written, written_width)});
    }
    across_ = std::ssize(across);
    slab_ = matrix_.slab_width(lowering.kernels.panel_width);
  }

  Slices slices(std::vector<Place> places) const { return {matrix_.window.batch, std::move(places), 1, reach_}; }

  // Calls visit(offset of the sample that is read, of the one that is written, first channel, channels, row).
  template <class Visit>
  void for_each(Worker worker, const Visit& visit) const {
    const Window& window = matrix_.window;
    const int64_t down = std::ssize(pairs_) / across_, channels = window.in_channels;
    const int64_t read_size = (matrix_.backward ? window.out_pixels() : window.in_pixels()) * channels;
    const int64_t written_size = (matrix_.backward ? window.in_pixels() : window.out_pixels()) * channels;
    const Range mine = worker.share(window.batch * down);
    for (int64_t i = mine.first; i < mine.last; ++i) {
      DepthwiseRow row = shape_;
      row.first = pairs_.data() + i % down * across_;
      row.last = row.first + across_;
      for (int first = 0; first < channels; first += slab_)
        visit(i / down * read_size, i / down * written_size, first, std::min(slab_, window.in_channels - first), row);
    }
  }

 private:
  Matrix matrix_;
  DepthwiseRow shape_{};
  std::vector<DepthwiseRow::Pair> pairs_;
  int64_t across_;
  int slab_;
  Reach reach_;
};

}  // namespace

bool is_depthwise_by_squares(Tensor conv) {
  const Window window = window_of(conv);
  const WindowAxis &height = window.height, &width = window.width;
  return window.is_depthwise() && conv.rank() == 4 && height.size == width.size &&
         (width.size == 3 || width.size == 5) && height.stride == width.stride &&
         (width.stride == 1 || (width.stride == 2 && height.dilation * width.dilation == 1));
}

void emit_depthwise(Lowering& lowering, Tensor tensor, const ConvPattern& match) {
  const Matrix matrix(match.conv);
  const Place packed = pack_weights(lowering, match.conv);
  Step& step = lowering.plan.add_step(matrix.kernel_name(match.conv), tensor);
  const Place weights = step.read(packed);
  const ConvPlaces places(step, match);
  const auto rows = std::make_shared<SquareRows>(lowering, match.conv);
  const Kernels& kernels = matrix.kernels(lowering);
  lowering.define(
      step, lowering.workers_for(step.multiply_adds / kernels.lanes),
      rows->slices({places.x, places.residual, places.y}), [=, kernel = kernels.depthwise_row](Worker worker) {
        rows->for_each(worker, [&](int64_t read, int64_t written, int first, int channels, const DepthwiseRow& row) {
          Product product = places.ending(worker, written, first, channels);
          product.input = worker.at(places.x) + read + first;
          product.weights = weights.data() + int64_t{first} * matrix.depth();
          kernel(product, row);
        });
      });
}

void emit_depthwise_weight_grad(Lowering& lowering, Tensor tensor) {
  const Matrix matrix(tensor);
  Step& step = lowering.plan.add_step(matrix.kernel_name(tensor), tensor);
  step.multiply_adds = matrix.window.multiply_adds();
  const Place x = step.read(tensor.input(0)), dy = step.read(tensor.input(1));
  const int workers = lowering.workers_for(step.multiply_adds / lowering.kernels.lanes);
  const PartialGradients partial(lowering, step, workers);
  const auto rows = std::make_shared<SquareRows>(lowering, tensor);
  lowering.define(step, workers, rows->slices({x, dy}),
                  [=, kernel = matrix.kernels(lowering).depthwise_row_weight_grad](Worker worker) {
                    float* gradient = partial.of(worker);
                    rows->for_each(
                        worker, [&](int64_t read, int64_t written, int first, int channels, const DepthwiseRow& row) {
                          kernel({worker.at(x) + read + first, worker.at(dy) + written + first, matrix.channels(),
                                  channels, gradient + first, nullptr, worker.ahead},
                                 row);
                        });
                  });
}

}  // namespace tercel::cpu
