#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/base/portable.h"

// The element-wise formulas, written once. T is float, double or a SIMD vector, on the CPU or the GPU.

namespace tercel {

enum class Formula : uint8_t {
  // one operand
  identity,
  relu,
  sigmoid,
  tanh,
  softplus,
  exp,
  log,
  sqrt,
  // two operands
  add,
  subtract,
  multiply,
  divide,
  minimum,
  maximum,
  less,
  equal,
  gate,
};
constexpr int formula_count = static_cast<int>(Formula::gate) + 1;

// The formulas that call the maths library, one number at a time.
template <class T>
TERCEL_PORTABLE T compute_scalar(Formula formula, T a) {
  switch (formula) {
    case Formula::sigmoid: return 1 / (1 + std::exp(-a));
    case Formula::tanh: return std::tanh(a);
    case Formula::softplus: return (a > 0 ? a : 0) + std::log1p(std::exp(a > 0 ? -a : a));
    case Formula::exp: return std::exp(a);
    case Formula::log: return std::log(a);
    default: return std::sqrt(a);
  }
}

// Formulas of one operand ignore `b`. NaN passes through relu, so that a broken network cannot look healthy.
template <class T>
TERCEL_PORTABLE T compute(Formula formula, T a, T b) {
  const T zero{};
  switch (formula) {
    case Formula::identity: return a;
    case Formula::relu: return a < zero ? zero : a;
    case Formula::add: return a + b;
    case Formula::subtract: return a - b;
    case Formula::multiply: return a * b;
    case Formula::divide: return a / b;
    case Formula::minimum: return b < a ? b : a;
    case Formula::maximum: return a < b ? b : a;
    case Formula::less: return a < b ? zero + 1 : zero;
    case Formula::equal: return a == b ? zero + 1 : zero;
    case Formula::gate: return b > zero ? a : zero;
    default:
      if constexpr (std::is_floating_point_v<T>) {
        return compute_scalar(formula, a);
      } else {
        for (unsigned lane = 0; lane < sizeof(T) / sizeof(float); ++lane) a[lane] = compute_scalar(formula, a[lane]);
        return a;
      }
  }
}

// The activations that convolution and normalisation kernels apply in registers.
enum class Activation : uint8_t { none, relu };

template <class T>
TERCEL_PORTABLE T activate(Activation activation, T z) {
  return activation == Activation::relu ? compute(Formula::relu, z, z) : z;
}

// The gradient by z, given the gradient `dy` by activate(z).
template <class T>
TERCEL_PORTABLE T activate_grad(Activation activation, T dy, T z) {
  return activation == Activation::relu ? compute(Formula::gate, dy, z) : dy;
}

}  // namespace tercel
