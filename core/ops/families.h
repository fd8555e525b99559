#pragma once

#include <type_traits>

#include "core/base/error.h"
#include "core/ops/ops.h"

// What the files that define ops share.

namespace tercel {

std::vector<Op> leaf_ops();
std::vector<Op> elementwise_ops();
std::vector<Op> shape_ops();
std::vector<Op> conv_ops();
std::vector<Op> pool_ops();
std::vector<Op> average_pool_ops();
std::vector<Op> resize_ops();
std::vector<Op> response_norm_ops();
std::vector<Op> batch_norm_ops();
std::vector<Op> dropout_ops();
std::vector<Op> class_ops();
std::vector<Op> level_ops();
std::vector<Op> int8_ops();

using Inputs = std::vector<Tensor>;

// float or double, in a reference.
template <class Call>
using RealOf = typename std::remove_cvref_t<Call>::Real;

inline std::vector<DType> floats(size_t count) { return std::vector(count, DType::f32); }

inline Type same_as_first(const Attributes& /*attributes*/, const Inputs& inputs) { return inputs[0].type(); }

inline void expect_shape(Tensor tensor, const Shape& shape, std::string_view role) {
  if (tensor.shape() != shape)
    throw InputError("{} must be {}, not {}", role, to_string(shape), to_string(tensor.shape()));
}

inline int64_t channels_of(Tensor x) {
  if (x.rank() == 0 || x.dim(-1) < 0) throw InputError("{} has no channel axis", to_string(x.shape()));
  return x.dim(-1);
}

// The element of a tensor of shape `small` that broadcasting puts at `index` of `large`.
inline int64_t broadcast_source(int64_t index, const Shape& large, const Shape& small) {
  int64_t source = 0;
  int64_t stride = 1;
  for (size_t back = 1; back <= small.size(); ++back) {
    const int64_t size = large[large.size() - back];
    if (small[small.size() - back] != 1) {
      source += index % size * stride;
      stride *= size;
    }
    index /= size;
  }
  return source;
}

Shape broadcast_shape(Shape a, Shape b);
Shape pooled_shape(const Attributes& attributes, const Shape& input);

}  // namespace tercel
