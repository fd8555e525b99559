#include "core/ops/ops.h"
#include "core/passes/passes.h"
#include "core/passes/rewrite.h"
#include "core/passes/uses.h"

namespace tercel {

Graph turn_dense_layers(const Graph& graph, int64_t least_bytes) {
  const Uses uses(graph);
  return clone(rewrite(graph, [&](Tensor old, Rewriter& now) {
    if (!(old.is("conv") || old.is("conv_input_grad")) || old.rank() != 2) return Tensor();
    const Tensor rows = now(old.input(0)), weight = now(old.input(1));
    const bool grouped = weight.dim(1) != (old.is("conv") ? rows : old).dim(1);
    if (grouped || uses.fixed(old.input(1)) || 4 * weight.size() < least_bytes || 8 * rows.dim(0) > weight.dim(0))
      return Tensor();
    return old.is("conv") ? transpose(conv(weight, rows), {1, 0}) : transposed_product(transpose(rows, {1, 0}), weight);
  }));
}

}  // namespace tercel
