// Squares of the image are transformed into 16, 25 or 36 planes. In each plane the convolution is a plain matrix
// product, or for a 3-D one a convolution along the depth alone, which the direct kernels compute.

#include "core/cpu/winograd.h"

#include <memory>

#include "core/cpu/patches.h"

namespace tercel::cpu {
namespace {

constexpr int training_side = 4;

// Where the squares start along an axis. With dilation, the pixels of each phase make an image of their own.
std::vector<int> starts_of(int size, int dilation, int side) {
  std::vector<int> starts;
  for (int block = 0; block < size; block += side * dilation) {
    for (int start = block; start < std::min(block + dilation, size); ++start) starts.push_back(start);
  }
  return starts;
}

// An image's squares, in the order [square][depth], as `Squares` wants them.
class Tiling {
 public:
  enum class Kind : uint8_t { read, written };

  Tiling(const Matrix& matrix, int side, Kind kind) : side_(side) {
    const Window& window = matrix.window;
    const bool is_input = (kind == Kind::read) != matrix.backward;
    const auto size = [&](const WindowAxis& axis) { return is_input ? axis.in : axis.out; };
    const auto starts = [&](const WindowAxis& axis) {
      const int pad = kind == Kind::written ? 0 : matrix.backward ? 2 * axis.dilation - axis.pad : axis.pad;
      std::vector<int> list = starts_of(matrix.backward ? axis.in : axis.out, axis.dilation, side);
      for (int& start : list) start -= pad;
      return list;
    };
    const auto held = [&](const WindowAxis& axis, int start) {
      unsigned bits = 0;
      for (int i = 0; i < (kind == Kind::read ? side + 2 : side); ++i, start += axis.dilation)
        bits |= start >= 0 && start < size(axis) ? 1U << i : 0;
      return static_cast<uint16_t>(bits);
    };
    depth_ = size(window.depth);
    const int channels = is_input ? window.in_channels : window.out_channels, row = size(window.width) * channels;
    row_stride_ = row * window.height.dilation;
    pixel_stride_ = channels * window.width.dilation;
    sample_size_ = depth_ * size(window.height) * row;
    for (const int y : starts(window.height)) {
      for (const int x : starts(window.width)) {
        for (int z = 0; z < depth_; ++z) {
          sample_.push_back(
              {(z * size(window.height) + y) * row + x * channels, held(window.height, y), held(window.width, x)});
        }
      }
    }
  }

  int64_t positions() const { return std::ssize(sample_) / depth_; }  // in a sample
  int depth() const { return depth_; }

  // With room for a vector to spill, and an odd number of cache lines, so that the planes fall in different cache sets.
  int64_t plane_stride(int64_t positions, int channels) const {
    return ((divide_up(positions * depth_ * channels, 16) + 1) | 1) * 16;
  }

  // `positions` count through the whole batch.
  Squares squares(Range positions, int channels, float* transformed, int64_t plane_stride) const {
    return {side_,
            sample_.data(),
            static_cast<int>(sample_.size()),
            sample_size_,
            positions.first * depth_,
            static_cast<int>(positions.size()) * depth_,
            row_stride_,
            pixel_stride_,
            channels,
            transformed,
            channels,
            plane_stride};
  }

 private:
  int side_, depth_, row_stride_, pixel_stride_, sample_size_;
  std::vector<Square> sample_;
};

// How a convolution is cut up.
struct Cuts {
  int side = training_side;
  int slab_width;
  int least_rows;
  bool by_slab = false;  // workers share the channels, and each transforms all of the input
};

int workers_for(const Lowering& lowering, const Matrix& matrix) {
  return lowering.workers_for(matrix.window.multiply_adds() / 3 / lowering.kernels.lanes);
}

// A block of positions is transformed whole on the side that is read, and a slab of channels at a time on the other.
struct Blocks {
  Blocks(const Lowering& lowering, Step& step, const Matrix& matrix, const Cuts& cuts)
      : read(matrix, cuts.side, Tiling::Kind::read),
        written(matrix, cuts.side, Tiling::Kind::written),
        by_slab(cuts.by_slab),
        planes(Squares::planes(cuts.side)),
        inputs(matrix.inputs()),
        channels(matrix.channels()),
        depth(matrix.window.depth.size * inputs),
        slab(static_cast<int>(
            std::min<int64_t>(cuts.slab_width, round_up(channels, lowering.kernels_for(channels).lanes)))),
        positions(read.positions() * matrix.window.batch),
        workers(workers_for(lowering, matrix)),
        together(choose_together(lowering.block_bytes(), cuts.least_rows)),
        read_stride(read.plane_stride(together, inputs)),
        written_stride(written.plane_stride(together, slab)),
        read_planes(scratch_for(step, planes * read_stride * sizeof(float))),
        written_planes(scratch_for(step, planes * written_stride * sizeof(float))),
        patches(plane_window(matrix), matrix.backward, 1, together),
        transform_input(lowering.kernels_for(inputs).winograd_input) {}

  // Calls visit(squares of the written side, first channel, patches) for each slab of each of the worker's blocks.
  template <class Visit>
  void for_each_slab(Worker worker, Place x, const Visit& visit) const {
    const int64_t slabs = divide_up(channels, slab);
    const Range mine = by_slab ? Range{0, positions} : worker.share(positions);
    const Range my_slabs = by_slab ? worker.share(slabs) : Range{0, slabs};
    const int64_t blocks = std::max<int64_t>(divide_up(mine.size(), together), 1);
    const int64_t step = std::min<int64_t>(round_up(divide_up(mine.size(), blocks), 6), together);
    for (int64_t first = mine.first; first < mine.last; first += step) {
      const Range block{first, std::min(first + step, mine.last)};
      transform_input(worker.at(x), read.squares(block, inputs, worker.at(read_planes), read_stride));
      patches.for_each_block({0, block.size()}, [&](int64_t, int64_t, const Patches::Block& in_plane) {
        for (auto channel = static_cast<int>(my_slabs.first) * slab; channel < my_slabs.last * slab; channel += slab) {
          Squares squares =
              written.squares(block, std::min(slab, channels - channel), worker.at(written_planes), written_stride);
          squares.transformed_stride = slab;
          visit(squares, channel, in_plane);
        }
      });
    }
  }

  int64_t samples_for(int rows) const { return divide_up(rows, read.positions() * written.depth()); }

  Tiling read, written;
  bool by_slab;
  int planes, inputs, channels, depth, slab;
  int64_t positions;
  int workers, together;
  int64_t read_stride, written_stride;
  Place read_planes, written_planes;
  Patches patches;
  decltype(Kernels::winograd_input) transform_input;

 private:
  int choose_together(int64_t bytes, int least_rows) const {
    const int64_t fit = bytes / 4 / planes / (read.depth() * inputs + written.depth() * slab);
    const int64_t wanted = std::max(fit / 6 * 6, round_up(divide_up(least_rows, written.depth()), 6));
    return static_cast<int>(std::min(wanted, divide_up(positions, by_slab ? 1 : workers)));
  }

  Window plane_window(const Matrix& matrix) const {
    return {.batch = together,
            .in_channels = matrix.backward ? slab : inputs,
            .out_channels = matrix.backward ? inputs : slab,
            .width = matrix.window.depth};
  }
};

// Adds a step that transforms the weights, and lays them out as [slab][plane][panel][depth][panel_width].
Place transform_weights(const Lowering& lowering, Tensor conv, const Cuts& cuts) {
  const Matrix matrix(conv);
  const Kernels& kernels = matrix.kernels(lowering);
  const int planes = Squares::planes(cuts.side), slab_panels = cuts.slab_width / kernels.panel_width;
  const int width = kernels.panel_width, frames = matrix.window.depth.size;
  const int64_t panels = divide_up(matrix.channels(), width), run = int64_t{matrix.inputs()} * width;
  Step& step = lowering.plan.add_step("winograd_weights", conv);
  const Place weights = step.read(conv.input(1));
  const Place transformed = step.produce(panels * planes * frames * run * sizeof(float));
  const Place packed = scratch_for(step, sizeof(float) * matrix.depth() * width);

  lowering.define(step, lowering.workers_for(panels * planes * frames * run), [=, &kernels](Worker worker) {
    const Range mine = worker.share(panels);
    for (int64_t panel = mine.first; panel < mine.last; ++panel) {
      matrix.pack_panel(weights.data(), static_cast<int>(panel) * width, kernels, worker.at(packed));
      const int64_t slab_start = panel / slab_panels * slab_panels;
      float* to = transformed.data() + (slab_start * planes + panel - slab_start) * frames * run;
      const int64_t plane_stride = std::min<int64_t>(slab_panels, panels - slab_start) * frames * run;
      for (int64_t z = 0; z < frames; ++z)
        kernels.winograd_weights(cuts.side, worker.at(packed) + z * 9 * run, static_cast<int>(run), to + z * run,
                                 plane_stride);
    }
  });
  return transformed;
}

int64_t squares_in(const Window& window, int side) {
  const auto along = [&](const WindowAxis& axis) { return std::ssize(starts_of(axis.out, axis.dilation, side)); };
  return along(window.height) * along(window.width);
}

bool has_fixed_weights(const Lowering& lowering, Tensor conv) {
  return !conv.is("conv_weight_grad") && lowering.plan.uses().fixed(conv.input(1));
}

// The costs below are in multiply-adds, as measured with AVX2.

int64_t pairs_in(const Window& window) { return int64_t{window.depth.size} * window.in_channels * window.out_channels; }

// Of one image.
int64_t direct_cost(const Window& window) {
  const auto taps_used = [](const WindowAxis& axis) {
    int64_t taps = 0;
    for (int i = 0; i < axis.out * axis.size; ++i)
      taps += axis.holds(axis.source(i / axis.size, i % axis.size)) ? 1 : 0;
    return taps;
  };
  return taps_used(window.height) * taps_used(window.width) * pairs_in(window);
}

// Of one square.
int64_t transform_cost(const Window& window, int side) {
  return 200 * (int64_t{window.in_channels} + window.out_channels) * Squares::planes(side) / Squares::planes(4);
}

bool wins_in_training(const Window& window) {
  const int64_t images = int64_t{window.batch} * window.depth.out;
  const int64_t weights = Squares::planes(training_side) * pairs_in(window);
  const int64_t cost =
      images * squares_in(window, training_side) * (weights + transform_cost(window, training_side)) + 24 * weights;
  return window.height.dilation * window.width.dilation == 1 && 5 * cost < 4 * images * direct_cost(window);
}

// The side that costs least for one sample, or 0 if the direct way does. Small squares waste less at the edges of a
// small map, and have fewer weights, which take longer to fetch than a few squares take to multiply.
int side_in_inference(const Lowering& lowering, const Window& window) {
  int64_t network_bytes = 0;
  for (const Tensor parameter : lowering.plan.graph().parameters()) network_bytes += 4 * parameter.size();
  // Of a weight: from the last-level cache if the network fits there, and otherwise from memory.
  const int64_t fetch = network_bytes <= 8 * lowering.cache_bytes ? 6 : 12;
  int best = 0;
  int64_t least = window.depth.out * direct_cost(window) * 9 / 10;
  for (const int side : {4, 3, 2}) {
    const int64_t squares = window.depth.out * squares_in(window, side);
    const int64_t cost = Squares::planes(side) * pairs_in(window) * std::max(squares + 1, fetch) +
                         squares * transform_cost(window, side);
    if (cost < least) std::tie(best, least) = std::pair(side, cost);
  }
  return best;
}

Cuts choose_cuts(const Lowering& lowering, Tensor conv) {
  const Matrix matrix(conv);
  const Window& window = matrix.window;
  const int panel_width = matrix.kernels(lowering).panel_width, workers = workers_for(lowering, matrix);
  const bool infers = has_fixed_weights(lowering, conv);
  const int side = infers ? side_in_inference(lowering, window) : training_side;
  const int64_t rows = int64_t{window.batch} * window.depth.out * squares_in(window, side);
  const bool by_slab = infers && workers > 1 && rows < 12 * workers && matrix.channels() >= 2 * workers * panel_width;
  // Weights that the cache cannot hold need more rows to share each pass over them.
  const int least_rows = Squares::planes(side) * pairs_in(window) > lowering.cache_bytes ? 48 : 24;
  return {side, (by_slab ? 1 : 4) * panel_width, least_rows, by_slab};
}

}  // namespace

bool winograd_wins(const Lowering& lowering, Tensor conv) {
  const Window window = window_of(conv);
  const auto fits = [](const WindowAxis& axis) { return axis.size == 3 && axis.stride == 1; };
  if (!lowering.fuse || !fits(window.height) || !fits(window.width) || window.groups != 1) return false;
  if (std::min(window.in_channels, window.out_channels) < 8) return false;
  return has_fixed_weights(lowering, conv) ? side_in_inference(lowering, window) > 0 : wins_in_training(window);
}

void emit_winograd(Lowering& lowering, Tensor tensor, const ConvPattern& match) {
  const Matrix matrix(match.conv);
  const Kernels& kernels = matrix.kernels(lowering);
  const auto multiply = matrix.multiply(kernels);
  const auto transform_output = lowering.kernels_for(matrix.channels()).winograd_output;
  const Cuts cuts = choose_cuts(lowering, match.conv);
  const Place transformed = transform_weights(lowering, match.conv, cuts);
  Step& step = lowering.plan.add_step("winograd_" + match.conv.op().name, tensor);
  const Place weights = step.read(transformed);
  const ConvPlaces places(step, match);
  const auto blocks = std::make_shared<Blocks>(lowering, step, matrix, cuts);
  const bool fetches_weights =
      has_fixed_weights(lowering, match.conv) && static_cast<int64_t>(weights.buffer->bytes) > lowering.cache_bytes / 2;

  lowering.define(
      step, blocks->workers,
      places.slices(cuts.by_slab ? 0 : matrix.window.batch, blocks->samples_for(cuts.least_rows)),
      [=, &kernels](Worker worker) {
        blocks->for_each_slab(worker, places.x, [&](const Squares& squares, int channel, const Patches::Block& block) {
          Product product{.input = worker.at(blocks->read_planes),
                          .weights = weights.data() + int64_t{channel} * blocks->planes * blocks->depth,
                          .depth = blocks->depth,
                          .channels = static_cast<int>(round_up(squares.channels, std::min(kernels.lanes, 8))),
                          .output = squares.transformed,
                          .ahead = worker.ahead};
          const int64_t plane_weights = round_up(squares.channels, kernels.panel_width) * blocks->depth;
          for (int plane = 0; plane < blocks->planes; ++plane) {
            Upcoming upcoming;
            upcoming.add(product.weights + plane_weights, plane_weights);
            upcoming.add(product.input + blocks->read_stride, blocks->read_stride);
            if (fetches_weights) product.ahead = upcoming.ahead();
            block.for_each_patch([&](const Patch& patch) { multiply(product, patch); });
            product.input += blocks->read_stride;
            product.weights += plane_weights;
            product.output += squares.plane_stride;
          }
          transform_output(squares, places.ending(worker, 0, channel, squares.channels));
        });
      });
}

void emit_winograd_weight_grad(Lowering& lowering, Tensor tensor) {
  const Kernels& kernels = lowering.kernels;
  const Matrix matrix(tensor);
  Step& step = lowering.plan.add_step("winograd_weight_grad", tensor);
  step.multiply_adds = matrix.window.multiply_adds();
  const Place x = step.read(tensor.input(0)), dy = step.read(tensor.input(1));
  // Each block ends in a transform of the whole gradient, which this many rows make a small part of its work.
  constexpr int rows = 120, planes = Squares::planes(training_side);
  const auto blocks =
      std::make_shared<Blocks>(lowering, step, matrix, Cuts{.slab_width = 4 * kernels.lanes, .least_rows = rows});
  const int64_t sums_stride = (divide_up(int64_t{blocks->slab} * blocks->depth, 16) | 1) * 16;
  const Place sums = scratch_for(step, planes * sums_stride * sizeof(float));
  const Place scratch = scratch_for(step, WeightGrad::scratch_floats(blocks->slab) * sizeof(float));
  const PartialGradients partial(lowering, step, blocks->workers);

  lowering.define(
      step, blocks->workers, {matrix.window.batch, {x, dy}, blocks->samples_for(rows / 2)},
      [=, &kernels](Worker worker) {
        float* gradient = partial.of(worker);
        blocks->for_each_slab(worker, x, [&](const Squares& squares, int channel, const Patches::Block& block) {
          kernels.winograd_output_grad(worker.at(dy) + channel, squares);
          WeightGrad job{worker.at(blocks->read_planes),
                         squares.transformed,
                         blocks->depth,
                         squares.channels,
                         worker.at(sums),
                         worker.at(scratch),
                         worker.ahead};
          for (int plane = 0; plane < planes; ++plane) {
            std::fill_n(job.gradient, job.channels * job.depth, 0.0F);
            block.for_each_patch([&](const Patch& patch) { kernels.weight_grad(job, patch); });
            job.input += blocks->read_stride;
            job.dy += squares.plane_stride;
            job.gradient += sums_stride;
          }
          const int64_t inputs = blocks->inputs;
          for (int64_t run = 0; run < int64_t{squares.channels} * matrix.window.depth.size; ++run) {
            kernels.winograd_weights_grad(worker.at(sums) + run * inputs, sums_stride, blocks->inputs,
                                          gradient + int64_t{channel} * matrix.depth() + run * 9 * inputs);
          }
        });
      });
}

}  // namespace tercel::cpu
