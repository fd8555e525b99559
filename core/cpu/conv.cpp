// Steps for conv and conv_input_grad, which share one kernel, and for conv_weight_grad.

#include <cstring>
#include <memory>

#include "core/cpu/patches.h"

namespace tercel::cpu {
namespace {

// Half of a 512 kB L2 for a block's input and output; the rest is for the weights that stream through.
constexpr int64_t block_bytes = 320 << 10;

// A convolution as a matrix product for each group. A depthwise one has kernels of its own, and counts as one group.
struct Matrix {
  explicit Matrix(Tensor conv) : window(window_of(conv)), backward(conv.is("conv_input_grad")) {}

  int groups() const { return window.is_depthwise() ? 1 : window.groups; }
  int inputs() const { return backward ? window.group_outputs() : window.group_inputs(); }
  int channels() const { return (backward ? window.in_channels : window.out_channels) / groups(); }
  int panel_width(const Kernels& kernels) const { return window.is_depthwise() ? channels() : kernels.panel_width; }
  int depth() const { return window.taps() * inputs(); }

  std::string kernel_name(Tensor op) const { return (window.is_depthwise() ? "depthwise_" : "") + op.op().name; }

  Window window;
  bool backward;
};

// Weights are stored as [output][tap][input]; a panel is [tap][what is summed over][`width` of what is written].
void pack_panel(const Matrix& matrix, const float* weights, int first, int width, float* panel) {
  const int count = std::min(width, matrix.channels() - first);
  const int64_t depth = matrix.depth();
  if (count < width) std::fill_n(panel, depth * width, 0.0F);
  if (!matrix.backward || matrix.window.is_depthwise()) {
    for (int64_t k = 0; k < depth; ++k) {
      float* row = panel + (matrix.backward ? depth - 1 - k : k) * width;
      for (int j = 0; j < count; ++j) row[j] = weights[(first + j) * depth + k];
    }
    return;
  }
  const int taps = matrix.window.taps();
  for (int tap = taps - 1; tap >= 0; --tap) {
    for (int64_t output = 0; output < matrix.inputs(); ++output, panel += width) {
      std::copy_n(weights + (output * taps + tap) * matrix.channels() + first, count, panel);
    }
  }
}

int samples_together(const Window& window) {
  const int64_t floats =
      int64_t{window.in_pixels()} * window.in_channels + int64_t{window.out_pixels()} * window.out_channels;
  const int64_t fit = block_bytes / 4 / floats;
  // Six fill a tile even in a corner.
  return static_cast<int>(fit >= 4 ? std::max<int64_t>(fit / 6 * 6, 6) : fit);
}

// For weights that outweigh the activations, as a dense layer's do. Each worker writes its own channels' gradient in
// place, a block that stays in cache at a time, so there is nothing to merge.
void define_by_channel(Lowering& lowering, Step& step, int workers, Place x, Place dy, const PerWorker& scratch) {
  const Matrix matrix(step.tensor);
  const Place result = step.write(step.tensor);
  const auto patches = std::make_shared<Patches>(matrix.window, false, 1, matrix.window.batch);
  const int64_t together = std::max<int64_t>(block_bytes / 4 / matrix.depth() / 4 * 4, 16);
  lowering.define(step, workers, [=, kernel = lowering.kernels.weight_grad](Worker worker) {
    const Range mine = worker.share(matrix.channels());
    for (int64_t first = mine.first; first < mine.last; first += together) {
      const int64_t channels = std::min(together, mine.last - first);
      float* gradient = result.data() + first * matrix.depth();
      std::fill_n(gradient, channels * matrix.depth(), 0.0F);
      patches->for_each_block({0, patches->units()}, [&](int64_t input, int64_t output, const Patches::Block& block) {
        const WeightGrad job{x.data() + input, dy.data() + output + first, matrix.depth(), static_cast<int>(channels),
                             gradient,         scratch.of(worker.index)};
        block.for_each_patch([&](const Patch& patch) { kernel(job, patch); });
      });
    }
  });
}

}  // namespace

Place pack_weights(Lowering& lowering, Tensor conv) {
  const Matrix matrix(conv);
  const int width = matrix.panel_width(lowering.kernels);
  const int64_t panels = divide_up(matrix.channels(), width);
  const int64_t panel_size = int64_t{matrix.depth()} * width;
  const int64_t total = matrix.groups() * panels;
  Step& step = lowering.plan.add_step("pack_weights", conv);
  const Place weights = step.read(conv.input(1));
  const Place packed = step.produce(total * panel_size * sizeof(float));
  lowering.define(step, lowering.workers_for(total * panel_size), [=](Worker worker) {
    const Range mine = worker.share(total);
    for (int64_t i = mine.first; i < mine.last; ++i) {
      const float* group = weights.data() + i / panels * matrix.depth() * matrix.channels();
      pack_panel(matrix, group, static_cast<int>(i % panels) * width, width, packed.data() + i * panel_size);
    }
  });
  return packed;
}

bool emit_conv(Lowering& lowering, Tensor tensor) {
  const std::optional<ConvPattern> match = match_conv(tensor, lowering.plan.uses(), lowering.fuse);
  if (!match) return false;
  const Kernels& kernels = lowering.kernels;
  const Matrix matrix(match->conv);
  const Window& window = matrix.window;
  const bool narrow = !matrix.backward && matrix.channels() <= 4 && matrix.inputs() >= 4 * kernels.lanes;
  const Place packed = narrow ? Place() : pack_weights(lowering, match->conv);

  Step& step = lowering.plan.add_step(matrix.kernel_name(match->conv), tensor);
  step.multiply_adds = window.multiply_adds();
  const Place x = step.read(match->conv.input(0));
  const Place weights = narrow ? step.read(match->conv.input(1)) : step.read(packed);
  const Place bias = step.read(match->bias);
  const Place residual = step.read(match->residual);
  const Place y = step.write(tensor);
  step.may_overwrite(residual);

  // A slab is the two panels that stay in cache while every patch of a block passes over them.
  const int panel_width = matrix.panel_width(kernels), slab = 2 * panel_width;
  const int64_t group_slabs = divide_up(matrix.channels(), slab);
  const int64_t slabs = matrix.groups() * group_slabs;
  const int64_t group_size =
      matrix.depth() * (narrow ? matrix.channels() : divide_up(matrix.channels(), panel_width) * panel_width);
  const int workers = lowering.workers_for(std::max(step.multiply_adds, tensor.size() * 4) / kernels.lanes);
  // Where the weights outweigh the input, it is better that each core holds only its own share of them.
  const bool by_slab = slabs % workers == 0 && match->conv.input(1).size() > match->conv.input(0).size();
  const auto patches = std::make_shared<Patches>(
      window, matrix.backward, count_bands(window, by_slab ? 1 : workers, block_bytes), samples_together(window));
  const auto kernel = narrow ? kernels.dot : window.is_depthwise() ? kernels.depthwise : kernels.multiply;

  lowering.define(step, workers, [=, activation = match->activation](Worker worker) {
    const Range my_slabs = by_slab ? worker.share(slabs) : Range{0, slabs};
    const Range my_units = by_slab ? Range{0, patches->units()} : worker.share(patches->units());
    // The pixels that a strided gradient skips hold the right value already.
    const bool only_adds = residual.data() == y.data() && !bias && activation == Activation::none;
    patches->for_each_block(my_units, [&](int64_t input, int64_t output, const Patches::Block& block) {
      for (int64_t i = my_slabs.first; i < my_slabs.last; ++i) {
        const int64_t group = i / group_slabs;
        const auto first = static_cast<int>(i % group_slabs) * slab;
        const int64_t channel = group * matrix.channels() + first;
        const Product product{.input = x.data() + input + group * matrix.inputs(),
                              .weights = weights.data() + group * group_size + int64_t{first} * matrix.depth(),
                              .depth = matrix.depth(),
                              .channels = std::min(slab, matrix.channels() - first),
                              .output = y.data() + output + channel,
                              .bias = bias ? bias.data() + channel : nullptr,
                              .residual = residual ? residual.data() + output + channel : nullptr,
                              .activation = activation};
        block.for_each_patch([&](const Patch& patch) {
          if (patch.segment_count > 0 || !only_adds) kernel(product, patch);
        });
      }
    });
  });
  return true;
}

// Each worker sums its own samples, and a second step adds the workers' sums in order.
bool emit_weight_grad(Lowering& lowering, Tensor tensor) {
  if (!tensor.is("conv_weight_grad")) return false;
  const Matrix matrix(tensor);
  const Window& window = matrix.window;
  const int64_t size = tensor.size();
  Step& step = lowering.plan.add_step(matrix.kernel_name(tensor), tensor);
  step.multiply_adds = window.multiply_adds();
  const int workers = lowering.workers_for(step.multiply_adds / lowering.kernels.lanes);
  const Place x = step.read(tensor.input(0));
  const Place dy = step.read(tensor.input(1));
  const PerWorker scratch(step, workers, WeightGrad::scratch_floats(matrix.channels()) * sizeof(float));
  if (window.groups == 1 && size > tensor.input(0).size() + tensor.input(1).size()) {
    define_by_channel(lowering, step, workers, x, dy, scratch);
    return true;
  }
  const PerWorker partial(step, workers, size * sizeof(float));
  // Every patch ends in a pass over the whole gradient, so many samples share one, and a sample is cut only if huge.
  constexpr int pixels_together = 4096;
  const auto patches = std::make_shared<Patches>(window, false, count_bands(window, workers, 8 * block_bytes),
                                                 pixels_together / window.out_pixels());

  const auto kernel = window.is_depthwise() ? lowering.kernels.depthwise_weight_grad : lowering.kernels.weight_grad;
  lowering.define(step, workers, [=](Worker worker) {
    float* gradient = partial.of(worker.index);
    std::fill_n(gradient, size, 0.0F);
    patches->for_each_block(worker.share(patches->units()),
                            [&](int64_t input, int64_t output, const Patches::Block& block) {
                              for (int64_t group = 0; group < matrix.groups(); ++group) {
                                const WeightGrad job{.input = x.data() + input + group * matrix.inputs(),
                                                     .dy = dy.data() + output + group * matrix.channels(),
                                                     .depth = matrix.depth(),
                                                     .channels = matrix.channels(),
                                                     .gradient = gradient + group * matrix.channels() * matrix.depth(),
                                                     .scratch = scratch.of(worker.index)};
                                block.for_each_patch([&](const Patch& patch) { kernel(job, patch); });
                              }
                            });
  });

  Step& merge = lowering.plan.add_step("merge", tensor);
  merge.read(partial.place());
  lowering.define(merge, lowering.workers_for(size * workers), [=, result = merge.write(tensor)](Worker worker) {
    const Range mine = worker.share(size);
    float* total = result.data();
    if (window.is_depthwise()) {
      for (int64_t i = mine.first; i < mine.last; ++i) {
        total[i] = 0;
        for (int from = 0; from < workers; ++from)
          total[i] += partial.of(from)[i % window.taps() * window.groups + i / window.taps()];
      }
      return;
    }
    std::copy(partial.of(0) + mine.first, partial.of(0) + mine.last, total + mine.first);
    for (int other = 1; other < workers; ++other) {
      const float* part = partial.of(other);
#pragma omp simd
      for (int64_t i = mine.first; i < mine.last; ++i) total[i] += part[i];
    }
  });
  return true;
}

}  // namespace tercel::cpu
