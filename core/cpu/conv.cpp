// Steps for conv and conv_input_grad, which share one kernel.

#include <memory>

#include "core/cpu/depthwise.h"
#include "core/cpu/patches.h"
#include "core/cpu/winograd.h"

namespace tercel::cpu {
namespace {

int samples_together(const Window& window, int64_t bytes) {
  const int64_t fit = bytes / sample_bytes(window);
  // Six fill a tile even in a corner.
  return static_cast<int>(fit >= 4 ? std::max<int64_t>(fit / 6 * 6, 6) : fit);
}

void emit_direct(Lowering& lowering, Tensor tensor, const ConvPattern& match) {
  const Matrix matrix(match.conv);
  const Kernels& kernels = matrix.kernels(lowering);
  const Window& window = matrix.window;
  const bool narrow = !matrix.backward && matrix.channels() <= 4 && matrix.inputs() >= 4 * kernels.lanes;
  const Place packed = narrow ? Place() : pack_weights(lowering, match.conv);

  Step& step = lowering.plan.add_step(matrix.kernel_name(match.conv), tensor);
  const Place weights = narrow ? step.read(match.conv.input(1)) : step.read(packed);
  const ConvPlaces places(step, match);

  const int panel_width = kernels.panel_width, slab = matrix.slab_width(panel_width);
  const int64_t group_slabs = divide_up(matrix.channels(), slab);
  const int64_t slabs = matrix.groups() * group_slabs;
  const int64_t group_size = matrix.depth() * (narrow ? matrix.channels() : round_up(matrix.channels(), panel_width));
  const int workers = lowering.workers_for(std::max(step.multiply_adds, tensor.size() * 4) / kernels.lanes);
  // Where the weights outweigh the input, it is better that each core holds only its own share of them.
  const bool by_slab = !window.is_depthwise() && slabs % workers == 0 &&
                       match.conv.input(1).size() > match.conv.input(0).size() &&
                       match.conv.input(1).size() > tensor.size() / 2;
  const auto patches = std::make_shared<Patches>(window, matrix.backward,
                                                 count_bands(window, by_slab ? 1 : workers, lowering.block_bytes()),
                                                 samples_together(window, lowering.block_bytes()));
  const auto kernel = narrow ? kernels.dot : window.is_depthwise() ? kernels.depthwise : matrix.multiply(kernels);

  constexpr int pixels_worth_a_call = 96;
  const Slices slices = places.slices(by_slab ? 0 : window.batch, divide_up(pixels_worth_a_call, window.out_pixels()));
  lowering.define(step, workers, slices, [=](Worker worker) {
    const Range my_slabs = by_slab ? worker.share(slabs) : Range{0, slabs};
    const Range my_units = by_slab ? Range{0, patches->units()} : worker.share(patches->units());
    // The pixels that a strided gradient skips hold the right value already.
    const bool only_adds =
        worker.at(places.residual) == worker.at(places.y) && !places.bias && places.activation == Activation::none;
    patches->for_each_block(my_units, [&](int64_t input, int64_t output, const Patches::Block& block) {
      for (int64_t i = my_slabs.first; i < my_slabs.last; ++i) {
        const int64_t group = i / group_slabs;
        const auto first = static_cast<int>(i % group_slabs) * slab;
        Product product =
            places.ending(worker, output, group * matrix.channels() + first, std::min(slab, matrix.channels() - first));
        product.input = worker.at(places.x) + input + (matrix.window.is_depthwise() ? first : group * matrix.inputs());
        product.weights = weights.data() + group * group_size + int64_t{first} * matrix.depth();
        product.depth = matrix.depth();
        block.for_each_patch([&](const Patch& patch) {
          if (patch.segment_count > 0 || !only_adds) kernel(product, patch);
        });
      }
    });
  });
}

}  // namespace

bool emit_conv(Lowering& lowering, Tensor tensor) {
  const std::optional<ConvPattern> match = match_conv(tensor, lowering.plan.uses(), lowering.fuse);
  if (!match) return false;
  if (winograd_wins(lowering, match->conv)) {
    emit_winograd(lowering, tensor, *match);
  } else if (is_depthwise_by_squares(match->conv)) {
    emit_depthwise(lowering, tensor, *match);
  } else {
    emit_direct(lowering, tensor, *match);
  }
  return true;
}

}  // namespace tercel::cpu
