#pragma once

#include "core/graph/tensor.h"
#include "core/ops/formulas.h"

namespace tercel {

// y = x * scale(base), where the base is bias + alpha * the sum of x squared over the channels within the radius.
struct ResponseNorm {
  int radius;
  float bias, alpha, beta;

  template <class T>
  TERCEL_PORTABLE T scale(T base) const {
    // The usual power is two square roots, which are far cheaper than a logarithm.
    if (beta == 0.75F) {
      const T power = base * compute(Formula::sqrt, base, base);
      return 1.0F / compute(Formula::sqrt, power, power);
    }
    const T exponent = compute(Formula::log, base, base) * -beta;
    return compute(Formula::exp, exponent, exponent);
  }
};

// Of response_norm or response_norm_grad.
ResponseNorm response_norm_of(Tensor tensor);

}  // namespace tercel
