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
  relu6,
  hard_swish,
  sigmoid,
  tanh,
  softplus,
  exp,
  log,
  sqrt,
  erf,
  round,  // a half goes to the even neighbour
  // two operands
  add,
  subtract,
  multiply,
  divide,
  power,
  minimum,
  maximum,
  less,
  equal,
  gate,
  // of the gradient by the result, and the operand
  relu6_grad,
  hard_swish_grad,
};
constexpr int formula_count = static_cast<int>(Formula::hard_swish_grad) + 1;

// The formulas that call the maths library, one number at a time.
template <class T>
TERCEL_PORTABLE T compute_scalar(Formula formula, T a, T b) {
  switch (formula) {
    case Formula::sigmoid: return 1 / (1 + std::exp(-a));
    case Formula::tanh: return std::tanh(a);
    case Formula::softplus: return (a > 0 ? a : 0) + std::log1p(std::exp(a > 0 ? -a : a));
    case Formula::exp: return std::exp(a);
    case Formula::log: return std::log(a);
    case Formula::erf: return std::erf(a);
    case Formula::round: return std::rint(a);
    case Formula::power: return std::pow(a, b);
    default: return std::sqrt(a);
  }
}

template <class T>
TERCEL_PORTABLE T within_six(T a) {
  const T zero{}, positive = a < zero ? zero : a;
  return positive > zero + 6 ? zero + 6 : positive;
}

// Formulas of one operand ignore `b`. NaN passes through relu, so that a broken network cannot look healthy.
template <class T>
TERCEL_PORTABLE T compute(Formula formula, T a, T b) {
  const T zero{};
  switch (formula) {
    case Formula::identity: return a;
    case Formula::relu: return a < zero ? zero : a;
    case Formula::relu6: return within_six(a);
    case Formula::hard_swish: return a * within_six(a + 3) * ((zero + 1) / 6);
    case Formula::add: return a + b;
    case Formula::subtract: return a - b;
    case Formula::multiply: return a * b;
    case Formula::divide: return a / b;
    case Formula::minimum: return b < a ? b : a;
    case Formula::maximum: return a < b ? b : a;
    case Formula::less: return a < b ? zero + 1 : zero;
    case Formula::equal: return a == b ? zero + 1 : zero;
    case Formula::gate: return b > zero ? a : zero;
    case Formula::relu6_grad: return b > zero ? (b < zero + 6 ? a : zero) : zero;
    case Formula::hard_swish_grad: return b > zero - 3 ? (b < zero + 3 ? a * (2 * b + 3) * ((zero + 1) / 6) : a) : zero;
    default:
      if constexpr (std::is_floating_point_v<T>) {
        return compute_scalar(formula, a, b);
      } else {
        for (unsigned lane = 0; lane < sizeof(T) / sizeof(float); ++lane)
          a[lane] = compute_scalar(formula, a[lane], b[lane]);
        return a;
      }
  }
}

// The activations that convolution and normalisation kernels apply in registers.
enum class Activation : uint8_t { none, relu, relu6, hard_swish };

template <class T>
TERCEL_PORTABLE T activate(Activation activation, T z) {
  switch (activation) {
    case Activation::relu: return compute(Formula::relu, z, z);
    case Activation::relu6: return compute(Formula::relu6, z, z);
    case Activation::hard_swish: return compute(Formula::hard_swish, z, z);
    default: return z;
  }
}

// The gradient by z, given the gradient `dy` by activate(z).
template <class T>
TERCEL_PORTABLE T activate_grad(Activation activation, T dy, T z) {
  switch (activation) {
    case Activation::relu: return compute(Formula::gate, dy, z);
    case Activation::relu6: return compute(Formula::relu6_grad, dy, z);
    case Activation::hard_swish: return compute(Formula::hard_swish_grad, dy, z);
    default: return dy;
  }
}

}  // namespace tercel
