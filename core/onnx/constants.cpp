// Operators that make constants, or pass a value on.

#include <cmath>
#include <functional>
#include <numeric>

#include "core/onnx/node.h"

namespace tercel::onnx {
namespace {

Constant filled(const Shape& shape, const Array& like, const std::function<double(int64_t)>& value_at) {
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 1; }))
    throw InputError("empty tensors are not supported");
  check_shape(shape);
  Array wide(Type{shape, DType::f64});
  for (int64_t i = 0; i < wide.size(); ++i) wide.as<double>()[i] = value_at(i);
  return std::make_shared<Array>(wide.with_precision(like.type().dtype));
}

void constant(Node& node) {
  if (node.has("value")) return node.give(node.get("value", Constant()));
  for (const std::string key : {"value_int", "value_ints"}) {
    const auto values = node.get(key, std::vector<int64_t>{});
    if (node.has(key))
      return node.give(whole_numbers(key.ends_with('s') ? Shape{std::ssize(values)} : Shape{}, values));
  }
  for (const std::string key : {"value_float", "value_floats"}) {
    const auto values = node.get(key, std::vector<double>{});
    if (node.has(key))
      return node.give(filled(key.ends_with('s') ? Shape{std::ssize(values)} : Shape{}, {},
                              [&](int64_t i) { return values.at(i); }));
  }
}

void constant_of_shape(Node& node) {
  const Constant value = node.get("value", Constant(std::make_shared<Array>()));
  if (value->size() != 1) throw InputError("the attribute value must be one number");
  const double number = value->with_precision(DType::f64).as<double>()[0];
  node.give(filled(node.known_integers(0), *value, [&](int64_t) { return number; }));
}

void range(Node& node) {
  const double start = node.known_reals(0).at(0), step = node.known_reals(2).at(0);
  const double count = std::ceil((node.known_reals(1).at(0) - start) / step);
  const int64_t size = count >= 1 && count <= max_elements ? static_cast<int64_t>(count) : 0;
  node.give(filled({size}, *node.value(0).known, [&](int64_t i) { return start + step * static_cast<double>(i); }));
}

void shape(Node& node) {
  const Shape sizes = node.shape(0);
  const auto place = [rank = std::ssize(sizes)](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = place(node.integer("start", 0)),
                end = std::max(place(node.integer("end", std::ssize(sizes))), start);
  node.give(whole_numbers({end - start}, {sizes.begin() + start, sizes.begin() + end}));
}

double unchanged(double x) { return x; }
double truncated(double x) { return std::trunc(x); }
double floored(double x) { return std::floor(x); }
double raised(double x) { return std::ceil(x); }
double signum(double x) { return x > 0 ? 1 : x < 0 ? -1 : x; }
double is_true(double x) { return x != 0 ? 1 : 0; }
double is_false(double x) { return 1 - is_true(x); }

// Gives the first input, which must be a constant, with `change` applied to each value.
void give_changed(Node& node, double (*change)(double), DType dtype) {
  const std::vector<double> values = node.known_reals(0);
  Array wide(Type{node.shape(0), DType::f64});
  std::ranges::transform(values, wide.as<double>().begin(), change);
  node.give(std::make_shared<Array>(wide.with_precision(dtype)));
}

template <double (*change)(double)>
void change_constant(Node& node) {
  give_changed(node, change, node.value(0).known ? node.value(0).known->type().dtype : DType::f32);
}

void cast_to(Node& node, Element to) {
  const Value& from = node.value(0);
  const bool whole = to == Element::i32 || to == Element::i64;
  if (from.is_constant() && (whole || to == Element::boolean))
    return give_changed(node, whole ? truncated : is_true, DType::f64);
  if (from.is_constant() && (to == Element::f32 || to == Element::f64))
    return give_changed(node, unchanged, DType::f32);
  if (to != Element::f32 && !(whole && from.whole))
    throw InputError("to = {} is not supported for this input", static_cast<int>(to));
  const Tensor x = from.laid.tensor;
  node.give(from.laid.with(x.type().dtype == DType::u8 ? from_pixels(x, {1}, {0}) : x), whole);
}

void modulo(Node& node) {
  node.expect("fmod", 0);
  const std::vector<double> values = node.known_reals(0), divisor = node.known_reals(1);
  if (divisor.size() != 1 || node.rank(1) > node.rank(0)) throw InputError("only one divisor is supported");
  node.give(filled(node.shape(0), *node.value(0).known,
                   [&](int64_t i) { return values[i] - divisor[0] * std::floor(values[i] / divisor[0]); }));
}

// TensorFlow's exporter flattens with this.
void product(Node& node) {
  const std::vector<double> values = node.known_reals(0);
  if (node.rank(0) != 1) throw InputError("only the product of a list is supported");
  node.ignore("axes");
  node.expect("noop_with_empty_axes", 0);
  node.give(filled(node.integer("keepdims", 1) ? Shape{1} : Shape{}, *node.value(0).known,
                   [&](int64_t) { return std::reduce(values.begin(), values.end(), 1.0, std::multiplies()); }));
}

void cast_like(Node& node) {
  const Value& like = node.value(1);
  cast_to(node, like.whole || (like.known && is_whole(*like.known)) ? Element::i64 : Element::f32);
}

void dropout(Node& node) {
  for (const char* key : {"ratio", "seed"}) node.ignore(key);
  if (node.has(2) && node.known_integers(2).at(0) != 0 && !(node.has(1) && node.known_reals(1).at(0) == 0))
    throw InputError("training_mode is not supported; export the model in evaluation mode");
  node.outputs.push_back(node.value(0));
}

}  // namespace

Converters constant_converters() {
  return {
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"Range", range},
      {"Shape", shape},
      {"Size", [](Node& node) { node.give(whole_numbers({}, {element_count(node.shape(0))})); }},
      {"Cast", [](Node& node) { node.ignore("saturate"), cast_to(node, static_cast<Element>(node.integer("to", 0))); }},
      {"CastLike", cast_like},
      {"Floor", change_constant<floored>},
      {"Ceil", change_constant<raised>},
      {"Sign", change_constant<signum>},
      {"Not", change_constant<is_false>},
      {"Mod", modulo},
      {"ReduceProd", product},
      {"Identity", [](Node& node) { node.outputs.push_back(node.value(0)); }},
      {"Dropout", dropout}};
}

}  // namespace tercel::onnx
