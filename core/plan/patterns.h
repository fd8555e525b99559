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
std::optional<StemPattern> match_stem(const PoolPattern& pool, const Uses& uses);
std::optional<StemPattern> match_stem_weight_grad(Tensor tensor, const Uses& uses);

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

}  // namespace tercel
