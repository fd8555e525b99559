#pragma once

#include <optional>

#include "core/graph/array.h"
#include "core/graph/tensor.h"
#include "core/ops/formulas.h"

namespace tercel {

enum class Mode : uint8_t { inference, training };

// What a reference is given. The result starts as zeros.
template <class T>
struct ReferenceCall {
  using Real = T;

  Tensor tensor;
  const std::vector<View>& inputs;
  const View& result;

  const Attributes& attributes() const { return tensor.attributes(); }
  template <class Element = T>
  std::span<const Element> in(size_t index) const {
    return inputs[index].template as<const Element>();
  }
  template <class Element = T>
  std::span<Element> out() const {
    return result.template as<Element>();
  }
};

// One generic lambda, `[](const auto& call) { ... }`, in both precisions.
struct Reference {
  Reference() = default;
  template <class Lambda>
  Reference(Lambda lambda) : in_float(lambda), in_double(lambda) {}

  void (*in_float)(const ReferenceCall<float>&) = nullptr;
  void (*in_double)(const ReferenceCall<double>&) = nullptr;
};

// Everything that defines an op. A primitive has a `reference`; any other op has `lower`.
struct Op {
  std::string name;
  // The element type of each input.
  std::vector<DType> inputs;
  // If set, it may be given fewer, down to one.
  bool takes_fewer = false;
  // The shape rule. It throws an InputError that says what came in and what was expected.
  Type (*infer)(const Attributes& attributes, const std::vector<Tensor>& inputs) = nullptr;
  // The gradient by y.input(index), given the gradient `dy` by y; an empty Tensor means zero.
  Tensor (*gradient)(Tensor y, Tensor dy, int index) = nullptr;
  // The slow, obvious computation that every kernel is tested against.
  Reference reference;
  // Builds y from primitives, once the shapes and the mode are known.
  Tensor (*lower)(Tensor y, Mode mode) = nullptr;
  // Set for element-wise ops, which back ends fuse freely.
  std::optional<Formula> formula;
};

// The gradient rule of an op that is flat wherever it is differentiable.
inline Tensor no_gradient(Tensor /*y*/, Tensor /*dy*/, int /*index*/) { return {}; }

const Op& find_op(std::string_view name);
std::vector<const Op*> all_ops();
// Adds an op of your own. Without a kernel it runs its reference on the CPU.
void register_op(Op op);

// Adds an op to the graph of its inputs.
Tensor make(std::string_view op_name, const std::vector<Tensor>& inputs, const Attributes& attributes = {});

}  // namespace tercel
