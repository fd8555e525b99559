#include "core/plan/patterns.h"

#include <array>

#include "core/ops/resizing.h"
#include "core/passes/pointwise.h"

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

bool is_stem(Tensor conv, bool may_have_depth = false) {
  const Window window = window_of(conv);
  return (conv.rank() == 4 || (conv.rank() == 5 && may_have_depth)) && window.in_channels <= 4 && window.groups == 1 &&
         window.height.dilation == 1 && window.width.dilation == 1;
}

bool is_in_inference(Tensor conv, const Uses& uses) {
  return conv.is("conv") && uses.fixed(conv.input(1)) && !uses.fixed(conv.input(0));
}

std::optional<ConvPattern> match_pointwise(Tensor tensor, const Uses& uses) {
  const std::optional<ConvPattern> match = match_conv(tensor, uses, true);
  return match && is_pointwise(match->conv) && is_in_inference(match->conv, uses) ? match : std::nullopt;
}

bool sums_each_map(Tensor tensor) {
  return tensor.is("sum") && tensor.rank() == 4 &&
         tensor.shape() == Shape{tensor.input(0).dim(0), 1, 1, tensor.input(0).dim(-1)};
}

}  // namespace

std::optional<ConvPattern> match_conv(Tensor tensor, const Uses& uses, bool fuse) {
  const Activation activation = fuse ? peel_activation(tensor, uses) : Activation::none;
  std::optional<ConvPattern> match = match_sum(tensor, uses, fuse ? 2 : 0);
  if (match) match->activation = activation;
  return match;
}

std::optional<GatePattern> match_gate(Tensor conv, const Uses& uses) {
  const Tensor product = conv.input(0);
  if (!is_pointwise(conv) || !is_in_inference(conv, uses) || !product.is("multiply") || !uses.used_once(product))
    return std::nullopt;
  Shape per_channel(product.rank(), 1);
  per_channel.front() = product.dim(0);
  per_channel.back() = product.dim(-1);
  for (int side = 0; side < 2; ++side) {
    const GatePattern match{product.input(side), product.input(1 - side)};
    if (match.x.shape() == product.shape() && match.gates.shape() == per_channel && !uses.fixed(match.gates))
      return match;
  }
  return std::nullopt;
}

std::optional<SeparablePattern> match_separable(Tensor tensor, const Uses& uses) {
  SeparablePattern match{.mixed = tensor, .projection = match_pointwise(tensor, uses)};
  if (match.projection) {
    match.mixed = match.projection->conv.input(0);
    if (!uses.used_once(match.mixed)) return std::nullopt;
  } else if (sums_each_map(tensor)) {
    match.sum = tensor;
    match.mixed = tensor.input(0);
  }
  const std::optional<ConvPattern> depthwise = match_conv(match.mixed, uses, true);
  if (!depthwise || depthwise->residual || !is_in_inference(depthwise->conv, uses) || depthwise->conv.rank() != 4 ||
      !window_of(depthwise->conv).is_depthwise())
    return std::nullopt;
  match.depthwise = *depthwise;
  const Tensor expanded = depthwise->conv.input(0);
  const std::optional<ConvPattern> expansion = match_pointwise(expanded, uses);
  if (expansion && !expansion->residual && uses.used_once(expanded)) match.expansion = expansion;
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

std::optional<StemPattern> match_stem(const PoolPattern& pool, const Uses& uses, bool by_frame) {
  const size_t own_reads = (pool.values ? 1 : 0) + (pool.taps ? 1 : 0);
  if (uses.readers(pool.input).size() != own_reads || uses.as_result(pool.input) > 0) return std::nullopt;
  const std::optional<ConvPattern> match = match_sum(pool.input, uses, 1);
  if (!match || match->residual || !match->conv.is("conv")) return std::nullopt;
  const Tensor pooled = pool.taps ? pool.taps : pool.values;
  const WindowAxis depth = window_of(pooled).depth;
  by_frame = by_frame && depth.size == 1 && depth.stride == 1 && is_in_inference(match->conv, uses);
  if (!is_stem(match->conv, by_frame)) return std::nullopt;
  return StemPattern{match->conv.input(0), match->conv, pooled, match->bias};
}

std::optional<StemPattern> match_stem_weight_grad(Tensor tensor, const Uses& uses) {
  if (!tensor.is("conv_weight_grad") || !is_stem(tensor)) return std::nullopt;
  const Tensor unpooled = tensor.input(1);
  if (!unpooled.is("max_pool_grad") || !uses.used_once(unpooled)) return std::nullopt;
  return StemPattern{tensor.input(0), tensor, unpooled};
}

std::optional<ConvPattern> match_conv_of_pixels(Tensor tensor, const Uses& uses) {
  const std::optional<ConvPattern> match = match_conv(tensor, uses, true);
  const bool suits = match && !match->residual && is_in_inference(match->conv, uses) && is_stem(match->conv) &&
                     match->conv.input(0).is("from_pixels");
  return suits ? match : std::nullopt;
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

bool is_resized_arg_max(Tensor tensor, const Uses& uses) {
  return tensor.is("arg_max") && tensor.input(0).is("resize") && uses.used_once(tensor.input(0));
}

}  // namespace tercel
