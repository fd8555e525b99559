// Steps for conv_weight_grad.

#include <memory>

#include "core/cpu/depthwise.h"
#include "core/cpu/patches.h"
#include "core/cpu/winograd.h"

namespace tercel::cpu {
namespace {

struct Operands {
  Operands(Step& step, const Matrix& matrix)
      : x(step.read(step.tensor.input(0))),
        dy(step.read(step.tensor.input(1))),
        scratch(scratch_for(step, WeightGrad::scratch_floats(matrix.channels()) * sizeof(float))) {}

  Place x, dy, scratch;
};

// For weights that outweigh the activations, as a dense layer's do. Each worker writes its own channels' gradient in
// place, a block that stays in cache at a time, so there is nothing to merge.
void define_by_channel(Lowering& lowering, Step& step, int workers, const Matrix& matrix) {
  const Operands in(step, matrix);
  const Place result = step.write(step.tensor);
  const auto patches = std::make_shared<Patches>(matrix.window, false, 1, matrix.window.batch);
  const int64_t together = std::max<int64_t>(lowering.block_bytes() / 4 / matrix.depth() / 8 * 8, 16);
  lowering.define(step, workers, [=, kernel = lowering.kernels.weight_grad](Worker worker) {
    const Range mine = worker.share(matrix.channels());
    for (int64_t first = mine.first; first < mine.last; first += together) {
      const auto channels = static_cast<int>(std::min(together, mine.last - first));
      float* gradient = result.data() + first * matrix.depth();
      std::fill_n(gradient, int64_t{channels} * matrix.depth(), 0.0F);
      patches->for_each_block({0, patches->units()}, [&](int64_t input, int64_t output, const Patches::Block& block) {
        const WeightGrad job{in.x.data() + input,  in.dy.data() + output + first, matrix.depth(), channels, gradient,
                             worker.at(in.scratch)};
        block.for_each_patch([&](const Patch& patch) { kernel(job, patch); });
      });
    }
  });
}

void define_by_sample(Lowering& lowering, Step& step, int workers, const Matrix& matrix) {
  const Window& window = matrix.window;
  const Operands in(step, matrix);
  const PartialGradients partial(lowering, step, workers);
  // Every patch ends in a pass over the whole gradient, so many samples share one, and a sample is cut only if huge.
  constexpr int pixels_together = 4096;
  const auto patches = std::make_shared<Patches>(
      window, false, count_bands(window, workers, 8 * lowering.block_bytes()), pixels_together / window.out_pixels());
  const int pixels_worth_a_call = window.taps() == 1 || window.is_depthwise() ? 144 : 512;

  const auto kernel = window.is_depthwise() ? lowering.kernels.depthwise_weight_grad : lowering.kernels.weight_grad;
  const Slices slices{window.batch, {in.x, in.dy}, divide_up(pixels_worth_a_call, window.out_pixels())};
  lowering.define(step, workers, slices, [=](Worker worker) {
    float* gradient = partial.of(worker);
    const auto add_block = [&](int64_t input, int64_t output, const Patches::Block& block) {
      for (int64_t group = 0; group < matrix.groups(); ++group) {
        const WeightGrad job{.input = worker.at(in.x) + input + group * matrix.inputs(),
                             .dy = worker.at(in.dy) + output + group * matrix.channels(),
                             .depth = matrix.depth(),
                             .channels = matrix.channels(),
                             .gradient = gradient + group * matrix.channels() * matrix.depth(),
                             .scratch = worker.at(in.scratch),
                             .ahead = worker.ahead};
        block.for_each_patch([&](const Patch& patch) { kernel(job, patch); });
      }
    };
    patches->for_each_block(worker.share(patches->units()), add_block);
  });
}

}  // namespace

bool emit_weight_grad(Lowering& lowering, Tensor tensor) {
  if (!tensor.is("conv_weight_grad")) return false;
  if (winograd_wins(lowering, tensor)) {
    emit_winograd_weight_grad(lowering, tensor);
    return true;
  }
  if (is_depthwise_by_squares(tensor)) {
    emit_depthwise_weight_grad(lowering, tensor);
    return true;
  }
  const Matrix matrix(tensor);
  Step& step = lowering.plan.add_step(matrix.kernel_name(tensor), tensor);
  step.multiply_adds = matrix.window.multiply_adds();
  const int workers = lowering.workers_for(step.multiply_adds / lowering.kernels.lanes);
  const bool heavy = matrix.window.groups == 1 && tensor.size() > tensor.input(0).size() + tensor.input(1).size();
  (heavy ? define_by_channel : define_by_sample)(lowering, step, workers, matrix);
  return true;
}

}  // namespace tercel::cpu
