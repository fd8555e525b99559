#include "core/plan/patterns.h"

#include <array>

#include "core/ops/resizing.h"
#include "core/ops/window.h"

namespace tercel {
namespace {

bool is_conv(Tensor tensor) { return tensor.is("conv") || tensor.is("conv_input_grad"); }

struct ActivationOps {
  Activation activation;
  const char *forward, *backward;
  bool by_result;  // its gradient reads its result, and not its input
};
constexpr std::array activations{ActivationOps{Activation::relu, "relu", "gate", true},
                                 ActivationOps{Activation::relu6, "relu6", "relu6_grad", true},
                                 ActivationOps{Activation::hard_swish, "hard_swish", "hard_swish_grad", false}};

// Steps back over an activation whose input nothing else needs. With `recomputed`, its own gradient may.
Activation peel_activation(Tensor& tensor, const Uses& uses, bool recomputed = false) {
  for (const ActivationOps& ops : activations) {
    if (!tensor.is(ops.forward)) continue;
    const Tensor z = tensor.input(0);
    const auto needs_z = [&](Tensor reader) {
      return !reader.same_as(tensor) && !(recomputed && reader.is(ops.backward));
    };
    if (uses.as_result(z) > 0 || std::ranges::any_of(uses.readers(z), needs_z)) break;
    tensor = z;
    return ops.activation;
  }
  return Activation::none;
}

// Matches conv with up to `additions` adds on top. The later operand is tried first: the other is ready by then.
std::optional<ConvPattern> match_sum(Tensor tensor, const Uses& uses, int additions) {
  if (is_conv(tensor)) return ConvPattern{.conv = tensor};
  if (additions == 0 || !tensor.is("add")) return std::nullopt;
  const int later = tensor.input(1).id() > tensor.input(0).id() ? 1 : 0;
  for (const int side : {later, 1 - later}) {
    const Tensor inner = tensor.input(side);
    const Tensor other = tensor.input(1 - side);
    if (!uses.used_once(inner) || inner.shape() != tensor.shape() || uses.fixed(inner) != uses.fixed(tensor)) continue;
    std::optional<ConvPattern> match = match_sum(inner, uses, additions - 1);
    if (!match) continue;
    if (!match->bias && is_per_channel(other, inner)) {
      match->bias = other;
      return match;
    }
    if (!match->residual && other.shape() == tensor.shape()) {
      match->residual = other;
      return match;
    }
  }
  return std::nullopt;
}

bool is_stem(Tensor conv) {
  const Window window = window_of(conv);
  return conv.rank() == 4 && window.in_channels <= 4 && window.groups == 1 && window.height.dilation == 1 &&
         window.width.dilation == 1;
}

}  // namespace

std::optional<ConvPattern> match_conv(Tensor tensor, const Uses& uses, bool fuse) {
  const Activation activation = fuse ? peel_activation(tensor, uses) : Activation::none;
  std::optional<ConvPattern> match = match_sum(tensor, uses, fuse ? 2 : 0);
  if (match) match->activation = activation;
  return match;
}

std::optional<PoolPattern> match_pool(Tensor tensor, const Uses& uses) {
  if (tensor.is("max_pool")) return PoolPattern{.input = tensor.input(0), .values = tensor};
  if (!tensor.is("max_pool_tap")) return std::nullopt;
  PoolPattern match{.input = tensor.input(0), .taps = tensor};
  for (const Tensor reader : uses.readers(match.input)) {
    // A later one has its step already.
    if (reader.is("max_pool") && reader.id() < tensor.id() &&
        reader.attributes().values() == tensor.attributes().values())
      match.values = reader;
  }
  return match;
}

std::optional<StemPattern> match_stem(const PoolPattern& pool, const Uses& uses) {
  const size_t own_reads = (pool.values ? 1 : 0) + (pool.taps ? 1 : 0);
  if (uses.readers(pool.input).size() != own_reads || uses.as_result(pool.input) > 0) return std::nullopt;
  const std::optional<ConvPattern> match = match_sum(pool.input, uses, 1);
  if (!match || match->residual || !match->conv.is("conv") || !is_stem(match->conv)) return std::nullopt;
  return StemPattern{match->conv.input(0), match->conv, pool.taps ? pool.taps : pool.values, match->bias};
}

std::optional<StemPattern> match_stem_weight_grad(Tensor tensor, const Uses& uses) {
  if (!tensor.is("conv_weight_grad") || !is_stem(tensor)) return std::nullopt;
  const Tensor unpooled = tensor.input(1);
  if (!unpooled.is("max_pool_grad") || !uses.used_once(unpooled)) return std::nullopt;
  return StemPattern{tensor.input(0), tensor, unpooled};
}

std::optional<NormalisePattern> match_normalise(Tensor tensor, const Uses& uses, bool fuse) {
  const Activation activation = fuse ? peel_activation(tensor, uses, true) : Activation::none;
  if (!tensor.is("normalise")) return std::nullopt;
  return NormalisePattern{tensor, activation};
}

NormaliseGradPattern match_normalise_grad(Tensor tensor, bool fuse) {
  const Tensor dy = tensor.input(0);
  const auto* ops = std::ranges::find_if(activations, [&](const ActivationOps& each) { return dy.is(each.backward); });
  if (!fuse || ops == activations.end() || dy.input(0).shape() != dy.shape()) return {dy};
  if (ops->by_result && !dy.input(1).is(ops->forward)) return {dy};
  const Tensor forward = ops->by_result ? dy.input(1).input(0) : dy.input(1);
  const bool same = forward.is("normalise") && forward.input(0).same_as(tensor.input(1)) &&
                    forward.input(1).same_as(tensor.input(2)) &&
                    forward.attributes().real("epsilon") == tensor.attributes().real("epsilon") &&
                    (tensor.is("normalise_sums") || forward.input(2).same_as(tensor.input(3)));
  if (!same) return {dy};
  return {dy.input(0), forward.input(2), forward.input(3), ops->activation};
}

std::optional<ResizedLossPattern> match_resized_loss(Tensor tensor, const Uses& uses) {
  const bool backward = tensor.is("resize_grad");
  const Tensor loss = backward ? tensor.input(0) : tensor;
  if (!loss.is(backward ? "softmax_cross_entropy_grad" : "softmax_cross_entropy") || !loss.input(0).is("resize"))
    return std::nullopt;
  const Tensor resized = loss.input(0);
  if (backward && !(uses.used_once(loss) && resizing_of(tensor) == resizing_of(resized))) return std::nullopt;
  return ResizedLossPattern{resized, loss.input(1), backward ? loss.input(2) : Tensor()};
}

}  // namespace tercel
