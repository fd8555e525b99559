#pragma once

#include <optional>

#include "core/passes/uses.h"

// The shapes of graph that back ends fuse. Each is matched backwards from the tensor that a kernel would write; a
// part that is absent is an empty tensor. With `fuse` off, only the bare primitive matches.

namespace tercel {

// activation(conv + bias + residual), where `conv` may also be a conv_input_grad.
struct ConvPattern {
  Tensor conv, bias, residual;
  Activation activation = Activation::none;
};
std::optional<ConvPattern> match_conv(Tensor tensor, const Uses& uses, bool fuse);

// conv(x * gates, weights) for a 1x1 convolution with fixed weights, where each sample has a gate for each channel:
// the end of a squeeze-excite.
struct GatePattern {
  Tensor x, gates;
};
std::optional<GatePattern> match_gate(Tensor conv, const Uses& uses);

// A 2-D depthwise convolution in inference, with the 1x1 convolutions before and after it that nothing else needs, as
// in an inverted residual. Where it ends in the sum of each channel, `mixed` is written too.
struct SeparablePattern {
  std::optional<ConvPattern> expansion;
  ConvPattern depthwise;
  Tensor mixed;  // what the depthwise convolution's pattern gives
  std::optional<ConvPattern> projection;
  Tensor sum;
};
std::optional<SeparablePattern> match_separable(Tensor tensor, const Uses& uses);

// A max pool, and its winning taps where `tensor` is those.
struct PoolPattern {
  Tensor input, values, taps;
};
std::optional<PoolPattern> match_pool(Tensor tensor, const Uses& uses);

// A first layer: a plain 2-D convolution of an image of up to four channels, straight into a 2-D max pool. Its output
// is the largest tensor of a network and need never be stored, nor its gradient, which is mostly zeros.
struct StemPattern {
  Tensor image;  // floats, or the from_pixels op whose bytes can be read in their place
  Tensor conv;   // conv going forward, conv_weight_grad going back
  Tensor pool;   // max_pool or max_pool_tap going forward, max_pool_grad going back
  Tensor bias;
};
// With `by_frame`, it may be 3-D in inference, if the pool takes one frame at a time.
std::optional<StemPattern> match_stem(const PoolPattern& pool, const Uses& uses, bool by_frame = false);
std::optional<StemPattern> match_stem_weight_grad(Tensor tensor, const Uses& uses);

// A first layer with no pool, in inference, which can read bytes too: the input of its `conv` is a from_pixels op.
std::optional<ConvPattern> match_conv_of_pixels(Tensor tensor, const Uses& uses);

// activation(normalise(...))
struct NormalisePattern {
  Tensor normalise;
  Activation activation = Activation::none;
};
std::optional<NormalisePattern> match_normalise(Tensor tensor, const Uses& uses, bool fuse);

// The first input of normalise_sums or normalise_grad. Where it is `dy` passed back through the activation of that
// same normalisation, the kernel can work the activation out again from x, `gain` and `shift`.
struct NormaliseGradPattern {
  Tensor dy, gain, shift;
  Activation activation = Activation::none;
};
NormaliseGradPattern match_normalise_grad(Tensor tensor, bool fuse);

// The end of a segmentation network: softmax_cross_entropy(resize(logits), labels), or, where there is a `dy`, its
// gradient by the small logits. The enlarged ones need never be stored.
struct ResizedLossPattern {
  Tensor resize, labels, dy;
};
std::optional<ResizedLossPattern> match_resized_loss(Tensor tensor, const Uses& uses);
// Its end in inference: arg_max(resize(logits)), where nothing else needs the enlarged ones.
bool is_resized_arg_max(Tensor tensor, const Uses& uses);

}  // namespace tercel
