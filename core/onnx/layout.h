#pragma once

#include "core/ops/ops.h"

// ONNX puts channels first, and we put them last. So an imported value keeps its axes in whatever order its op left
// them, and notes that order. A Transpose changes only the note, and data moves only for an op that needs it to.

namespace tercel::onnx {

using Order = std::vector<int64_t>;

Order plain_order(int rank);
// From ONNX's order to ours, and back.
Order channels_last(int rank);
Order channels_first(int rank);

// Axis i of `tensor` is axis order[i] of the ONNX value.
struct Laid {
  Laid() = default;
  Laid(Tensor plain) : Laid(plain, plain_order(plain.rank())) {}
  Laid(Tensor tensor, Order order) : tensor(tensor), order(std::move(order)) {}

  int rank() const { return tensor.rank(); }
  // Where an axis of the ONNX value lies in the tensor.
  int place_of(int64_t axis) const;
  // As ONNX sees it. A size that holds the batch is negative, wherever it stands.
  Shape shape() const;
  // Another tensor in the same order.
  Laid with(Tensor other) const { return {other, order}; }

  Tensor arranged(const Order& wanted) const;
  // With that axis last, and the rest as they are.
  Laid ending_in(int64_t axis) const;
  Laid reshaped(const Shape& target) const;
  // The given places along an axis, in turn.
  Laid picked(int64_t axis, const std::vector<int64_t>& places) const;

  Tensor tensor;
  Order order;
};

}  // namespace tercel::onnx
