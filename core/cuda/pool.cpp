// Steps for max pools.

#include "core/cuda/lowering.h"
#include "core/plan/patterns.h"

namespace tercel::cuda {

bool emit_pool(Lowering& lowering, Tensor tensor) {
  const std::optional<PoolPattern> match = match_pool(tensor, lowering.plan.uses());
  if (!match && !tensor.is("max_pool_grad")) return false;
  const Window window = window_of(tensor);
  const auto size = static_cast<int>(tensor.size());
  if (match) {
    Step& step = lowering.plan.add_step("max_pool", match->values ? match->values : tensor);
    const Place x = step.read(match->input), values = step.write(match->values), taps = step.write(match->taps);
    lowering.define_packed(step, window.in_channels, [=](auto width) {
      return PoolBody<width>{size / width, window, x.data(), values.data(), taps.data<uint8_t>()};
    });
  } else {
    Step& step = lowering.plan.add_step("max_pool_grad", tensor);
    const Place dy = step.read(tensor.input(0)), taps = step.read(tensor.input(1)), dx = step.write(tensor);
    lowering.define_packed(step, window.in_channels, [=](auto width) {
      return PoolGradBody<width>{size / width, window, dy.data(), taps.data<uint8_t>(), dx.data()};
    });
  }
  return true;
}

}  // namespace tercel::cuda
