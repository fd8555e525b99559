#include "core/passes/enlarging.h"

#include "core/ops/ops.h"
#include "core/ops/resizing.h"
#include "core/passes/pointwise.h"

namespace tercel {
namespace {

bool enlarges(Tensor tensor) { return tensor.is("resize") && tensor.size() > tensor.input(0).size(); }

Tensor resized_as(Tensor resized, Tensor x) { return make("resize", {x}, resized.attributes()); }

Tensor mix_channels(Tensor x, Tensor weight) {
  return enlarges(x) ? resized_as(x, mix_channels(x.input(0), weight)) : conv(x, weight);
}

// Each part meets its own columns of the weight, so the parts are never joined. The enlarged ones come first, so that
// each convolution after them has a sum to add to.
Tensor mix_parts(Tensor joined, Tensor weight) {
  Tensor total;
  for (const bool enlarged : {true, false}) {
    int64_t first = 0;
    for (const Tensor part : joined.inputs()) {
      if (enlarges(part) == enlarged) {
        const Tensor mixed = mix_channels(part, slice(weight, -1, first, first + part.dim(-1)));
        total = total ? total + mixed : mixed;
      }
      first += part.dim(-1);
    }
  }
  return total;
}

Tensor convolve_first(Tensor old, Rewriter& now, const Uses& uses) {
  if (!is_pointwise(old) || !uses.fixed(old.input(1))) return {};
  const Tensor x = now(old.input(0)), weight = now(old.input(1));
  if (enlarges(x)) return mix_channels(x, weight);
  const bool joins_enlarged =
      x.is("concat") && x.dim(-1) != x.input(0).dim(-1) && std::ranges::any_of(x.inputs(), enlarges);
  return joins_enlarged ? mix_parts(x, weight) : Tensor();
}

// The weights of an interpolation sum to 1, so a bias passes through it.
Tensor add_first(Tensor old, Rewriter& now, const Uses& uses) {
  const auto is_free = [&](int side) { return enlarges(now(old.input(side))) && uses.used_once(old.input(side)); };
  for (int side = 0; side < 2; ++side) {
    if (!is_free(side)) continue;
    const Tensor large = now(old.input(side)), other = now(old.input(1 - side));
    if (uses.fixed(old.input(1 - side)) && is_per_channel(other, large))
      return resized_as(large, large.input(0) + other);
    if (is_free(1 - side) && resizing_of(large) == resizing_of(other))
      return resized_as(large, large.input(0) + other.input(0));
  }
  return {};
}

}  // namespace

Tensor enlarge_last(Tensor old, Rewriter& now, const Uses& uses) {
  return old.is("add") ? add_first(old, now, uses) : convolve_first(old, now, uses);
}

}  // namespace tercel
