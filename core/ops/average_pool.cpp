// average_pool, which is a depthwise convolution with weights of 1, and a divisor for each place.

#include "core/ops/families.h"
#include "core/ops/window.h"

namespace tercel {
namespace {

struct AsConvolution {
  explicit AsConvolution(Tensor pool) : attributes(pool.attributes()) {
    const Window window = window_of(pool);
    Shape filter = attributes.integers("size"), map = pool.shape();
    filter.insert(filter.begin(), pool.dim(-1));
    filter.push_back(1);
    map.front() = map.back() = 1;
    std::vector<double> shares(window.out_pixels());
    for (int pixel = 0; pixel < window.out_pixels(); ++pixel) {
      int taps = 0;
      for (int tap = 0; tap < window.taps(); ++tap)
        taps += attributes.integer("counts_padding") || window.source(pixel, tap) >= 0;
      shares[pixel] = 1.0 / taps;
    }
    attributes.set_integer("groups", pool.dim(-1));
    ones = broadcast(pool.graph().constant(1), filter);
    const bool alike = std::ranges::min(shares) == std::ranges::max(shares);
    share = alike ? pool.graph().constant(shares[0]) : pool.graph().constant(map, shares);
  }

  Attributes attributes;
  Tensor ones, share;
};

Tensor lower_pool(Tensor y, Mode /*mode*/) {
  const AsConvolution parts(y);
  return make("conv", {y.input(0), parts.ones}, parts.attributes) * parts.share;
}

Tensor pool_gradient(Tensor y, Tensor dy, int /*index*/) {
  AsConvolution parts(y);
  return make("conv_input_grad", {dy * parts.share, parts.ones}, parts.attributes.set("shape", y.input(0).shape()));
}

}  // namespace

std::vector<Op> average_pool_ops() {
  return {{.name = "average_pool",
           .inputs = floats(1),
           .infer = [](const Attributes& attributes,
                       const Inputs& x) { return Type{pooled_shape(attributes, x[0].shape())}; },
           .gradient = pool_gradient,
           .lower = lower_pool}};
}

Tensor average_pool(Tensor x, const PerAxis& size, const WindowOptions& options, bool counts_padding) {
  return make("average_pool", {x},
              window_attributes(x.shape(), size.values, options).set_integer("counts_padding", counts_padding));
}

}  // namespace tercel
