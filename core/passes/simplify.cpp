#include "core/ops/ops.h"
#include "core/passes/enlarging.h"
#include "core/passes/passes.h"
#include "core/passes/rewrite.h"
#include "core/passes/uses.h"

namespace tercel {
namespace {

// `value` combined with a fixed number for each channel.
struct Adjusted {
  Tensor value;
  Tensor by;
};

Adjusted match_adjusted(Tensor tensor, std::string_view op, const Uses& uses) {
  if (!tensor.is(op)) return {};
  for (int side = 0; side < 2; ++side) {
    const Adjusted match{tensor.input(side), tensor.input(1 - side)};
    if (uses.used_once(match.value) && !uses.fixed(match.value) && uses.fixed(match.by) &&
        is_per_channel(match.by, match.value)) {
      return match;
    }
  }
  return {};
}

bool takes_scale(Tensor tensor, const Uses& uses) { return tensor.is("conv") && uses.fixed(tensor.input(1)); }

// (conv(x, w) + b) * s = conv(x, w * s) + b * s
Tensor fold_scale(Tensor old, Rewriter& now, const Uses& uses) {
  const Adjusted scaled = match_adjusted(old, "multiply", uses);
  const Adjusted shifted = match_adjusted(scaled.value, "add", uses);
  const Tensor convolved = shifted.value ? shifted.value : scaled.value;
  if (!takes_scale(convolved, uses)) return {};
  Shape per_filter(convolved.rank(), 1);
  per_filter[0] = scaled.by.size();
  const Tensor weight = now(convolved.input(1)) * reshape(now(scaled.by), per_filter);
  const Tensor folded = make("conv", {now(convolved.input(0)), weight}, convolved.attributes());
  return shifted.value ? folded + now(shifted.by) * now(scaled.by) : folded;
}

// (x + a) + b = x + (a + b)
Tensor fold_shift(Tensor old, Rewriter& now, const Uses& uses) {
  const Adjusted outer = match_adjusted(old, "add", uses);
  const Adjusted inner = match_adjusted(outer.value, "add", uses);
  return inner.value ? now(inner.value) + (now(inner.by) + now(outer.by)) : Tensor();
}

// A pool's gradient only moves values within a channel, so a bias's gradient can be summed before they spread out.
Tensor sum_before_unpooling(Tensor old, Rewriter& now, const Uses& /*uses*/) {
  if (!old.is("sum") || !old.input(0).is("max_pool_grad") || old.size() != old.dim(-1)) return {};
  return sum_to(now(old.input(0).input(0)), old.shape());
}

}  // namespace

Graph simplify(const Graph& graph) {
  Graph current = graph;
  // One rule a sweep: `uses` describes the old graph, and would not know what another rule had made of an operand.
  for (const auto rule : {fold_shift, fold_scale, fold_shift, enlarge_last, sum_before_unpooling}) {
    const Uses uses(current);
    current = clone(rewrite(current, [&](Tensor old, Rewriter& now) { return rule(old, now, uses); }));
  }
  return current;
}

}  // namespace tercel
