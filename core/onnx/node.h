#pragma once

#include <set>

#include "core/base/error.h"
#include "core/graph/evaluate.h"
#include "core/onnx/file.h"
#include "core/onnx/layout.h"

// What the converters of ONNX's operators are given.

namespace tercel::onnx {

// A constant has only `known`, and what the graph computes only `laid`. An input whose values were given has both.
struct Value {
  Constant known;
  Laid laid;
  bool whole = false;  // the graph holds whole numbers, such as ArgMax's, as floats

  bool is_constant() const { return !laid.tensor; }
};

// Where nodes are added.
struct Target {
  Graph graph;
  int64_t opset = 0;
  // What a negative axis stands for, wherever ONNX needs a number.
  int64_t batch = 1;
  // If given, constants become inputs and their values go here, for a graph that is evaluated at once.
  Values* feeds = nullptr;
  // If so, the file scales the pixels itself.
  bool takes_bytes = false;

  Tensor variable(const std::string& name, const Array& value, bool trained);
};

// Reading an attribute is what makes it known. One that no converter has read is refused, so none is ever ignored.
class Node {
 public:
  Node(const Operation& operation, std::vector<const Value*> inputs, Target& target);

  const std::string& type() const { return operation_.type; }
  int64_t opset() const { return target_.opset; }
  Target& target() { return target_; }

  int input_count() const { return static_cast<int>(inputs_.size()); }
  // An empty tensor counts as absent.
  bool has(int input) const;
  const Value& value(int input) const;
  Shape shape(int input) const;
  int rank(int input) const { return static_cast<int>(shape(input).size()); }
  Laid input(int input);
  // In the given order of axes. A constant is rearranged now, and becomes a parameter or, if not `trained`, a state.
  Tensor weight(int input, const Order& order, bool trained = true);
  // The same, after giving it the shape `sizes`.
  Tensor weight(int input, const Shape& sizes, const Order& order, bool trained);
  // The same, trained, and then flattened after its first axis.
  Tensor matrix(int input, const Shape& sizes, const Order& order);
  // The same, in the order of `lead`. A constant that repeats itself for each sample of a fixed batch is kept once.
  Tensor weight_beside(int input, const Shape& sizes, const Laid& lead, bool trained);
  // The same, untrained, and with as many samples as `lead`, so that the two can be joined.
  Tensor part_beside(int input, const Shape& sizes, const Laid& lead);
  // Of an input that must not depend on the image.
  std::vector<double> known_reals(int input) const;
  std::vector<int64_t> known_integers(int input) const;
  // From an attribute in old opsets, and from an input in newer ones. Empty if absent.
  std::vector<int64_t> integers_from(const std::string& attribute, int input);

  bool has(const std::string& attribute) const { return operation_.attributes.contains(attribute); }
  template <class T>
  T get(const std::string& attribute, const T& fallback) {
    const auto found = operation_.attributes.find(attribute);
    if (found == operation_.attributes.end()) return fallback;
    read_.insert(attribute);
    const T* given = std::get_if<T>(&found->second);
    if (!given) throw InputError("the attribute {} has the wrong type", attribute);
    return *given;
  }
  int64_t integer(const std::string& attribute, int64_t fallback) { return single(attribute, fallback); }
  double real(const std::string& attribute, double fallback) { return single(attribute, fallback); }
  std::string text(const std::string& attribute, const std::string& fallback) { return single(attribute, fallback); }
  // One of `known`, whose first is the default.
  std::string choice(const std::string& attribute, const std::vector<std::string>& known);
  // As many as `fallback` has.
  std::vector<int64_t> integers(const std::string& attribute, const std::vector<int64_t>& fallback);
  // Refuses any other value.
  void expect(const std::string& attribute, int64_t only);
  void ignore(const std::string& attribute) { read_.insert(attribute); }
  void refuse_unread_attributes() const;

  // Counted from the start, and checked.
  static int64_t axis_in(int64_t axis, int rank);
  // Refuses the batch's axis, so that samples stay apart.
  static void expect_within_sample(const Laid& x, int64_t axis);
  // To sizes that count the batch as a number.
  Laid reshaped(const Laid& x, Shape sizes) const;
  // With the axes from `first` up to `last` replaced by `sizes`. Unless it is among those, the batch keeps its axis.
  Laid respliced(const Laid& x, int64_t first, int64_t last, const Shape& sizes) const;
  // The one whose order of axes the others should take.
  int leading_input(const std::vector<int>& inputs) const;
  // Inputs with the same rank and order of axes, so that they broadcast as ONNX means them to. Gives that order.
  Order align(const std::vector<int>& inputs, std::vector<Tensor>& aligned, bool trained = false);

  size_t output_count() const { return operation_.outputs.size(); }
  void give(const Laid& output, bool whole = false) { outputs.push_back({nullptr, output, whole}); }
  void give(Constant output) { outputs.push_back({std::move(output)}); }
  std::vector<Value> outputs;

 private:
  // With the batch as a number.
  Shape counted(Shape sizes) const;
  void expect_fills(int input, const Shape& sizes, const Order& order) const;
  Array rearranged(int input, const Shape& sizes, const Order& order) const;

  template <class T>
  T single(const std::string& attribute, const T& fallback) {
    const std::vector<T> values = get(attribute, std::vector<T>{fallback});
    if (values.size() != 1) throw InputError("the attribute {} must be one value", attribute);
    return values[0];
  }

  const Operation& operation_;
  std::vector<const Value*> inputs_;
  Target& target_;
  std::set<std::string> read_;
};

using Converters = std::map<std::string, void (*)(Node&)>;
Converters constant_converters();
Converters arithmetic_converters();
Converters reduction_converters();
Converters shape_converters();
Converters indexing_converters();
Converters window_converters();
Converters resize_converters();
Converters matrix_converters();

// Training notes the winner of a max pool in a byte, so a larger window is taken in several steps.
inline constexpr int most_pool_taps = 256;

// x times the transpose of `weight`, which is [outputs, inputs], along one axis of x.
Laid product_along(const Laid& x, int64_t axis, Tensor weight);

}  // namespace tercel::onnx
