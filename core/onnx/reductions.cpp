// Operators that work along whole axes: means, softmax, arg-max and normalisation.

#include <utility>

#include "core/onnx/node.h"

namespace tercel::onnx {
namespace {

// Its axes stay, with size 1.
Tensor maximum_over(Tensor x, const Order& places) {
  for (const int64_t place : places) {
    Shape kept = x.shape();
    const int64_t size = std::exchange(kept[place], 1);
    Tensor line = reshape(x, {element_count(kept, 0, place), size, element_count(kept, place, kept.size())});
    while (line.dim(1) > 1) {
      const int taps = static_cast<int>(std::min<int64_t>(line.dim(1), most_pool_taps));
      line = max_pool(line, taps, {.stride = taps, .same = true});
    }
    x = reshape(line, kept);
  }
  return x;
}

Tensor minimum_over(Tensor x, const Order& places) { return -maximum_over(-x, places); }

void give_reduced(Node& node, const Laid& result, const Order& axes, bool keeps, bool whole = false) {
  Shape sizes = result.shape();
  for (const int64_t axis : axes) sizes[axis] = 0;
  std::erase(sizes, 0);
  node.give(keeps ? result : result.reshaped(sizes), whole);
}

template <Tensor (*reduce)(Tensor, const Order&)>
void reduction(Node& node) {
  const Laid x = node.input(0);
  Order axes = node.integers_from("axes", 1), places;
  if (node.type().starts_with("Global")) {
    for (int axis = 2; axis < x.rank(); ++axis) axes.push_back(axis);
  } else if (!node.integer("noop_with_empty_axes", 0) && axes.empty()) {
    axes = plain_order(x.rank());
  }
  for (int64_t& axis : axes) {
    Node::expect_within_sample(x, axis = Node::axis_in(axis, x.rank()));
    places.push_back(x.place_of(axis));
  }
  give_reduced(node, x.with(reduce(x.tensor, places)), axes, node.integer("keepdims", 1));
}

void arg_extreme(Node& node) {
  const int64_t axis = Node::axis_in(node.integer("axis", 0), node.rank(0));
  Node::expect_within_sample(node.input(0), axis);
  Laid x = node.input(0).ending_in(axis);
  const bool last = node.integer("select_last_index", 0);
  const Order places = plain_order(static_cast<int>(x.tensor.dim(-1)));
  if (last) x = x.picked(axis, {places.rbegin(), places.rend()});
  const Tensor found = arg_max(node.type() == "ArgMin" ? -x.tensor : x.tensor);
  give_reduced(node, x.with(last ? static_cast<double>(places.back()) - found : found), {axis},
               node.integer("keepdims", 1), true);
}

void soft_maximum(Node& node) {
  const Shape sizes = node.shape(0);
  int64_t axis = Node::axis_in(node.integer("axis", node.opset() < 13 ? 1 : -1), node.rank(0));
  Laid x = node.input(0);
  // Before opset 13, it took all the axes from that one on together.
  const bool flattens = node.opset() < 13 && axis < x.rank() - 1;
  if (flattens) x = node.reshaped(x, {element_count(sizes, 0, axis), element_count(sizes, axis, sizes.size())});
  if (flattens) axis = 1;
  Node::expect_within_sample(x, axis);
  x = x.ending_in(axis);
  if (node.type() == "Softmax") {
    x.tensor = softmax(x.tensor);
  } else {
    const Tensor lowered = x.tensor - maximum_over(x.tensor, {x.rank() - 1});
    x.tensor = lowered - log(sum(exp(lowered), {-1}));
  }
  node.give(flattens ? node.reshaped(x, sizes) : x);
}

void batch_normalisation(Node& node) {
  node.expect("training_mode", 0);
  node.expect("spatial", 1);
  if (node.output_count() > 1) throw InputError("training mode is not supported; export the model in evaluation mode");
  const Laid x = node.input(0).ending_in(Node::axis_in(1, node.rank(0)));
  const Tensor gain = node.weight(1, {0}), shift = node.weight(2, {0});
  const Tensor mean = node.weight(3, {0}, false), variance = node.weight(4, {0}, false);
  const BatchNormOptions options{node.real("epsilon", 1e-5), 1 - node.real("momentum", 0.9)};
  node.give(x.with(batch_norm(x.tensor, gain, shift, mean, variance, options)));
}

// Over the axes from `first_axis` on.
struct Standardised {
  Standardised(Node& node, const Laid& x, int64_t first_axis) {
    Order places;
    for (int64_t axis = first_axis; axis < x.rank(); ++axis) {
      Node::expect_within_sample(x, axis);
      places.push_back(x.place_of(axis));
    }
    centre = mean(x.tensor, places);
    scale = 1 / sqrt(mean(square(x.tensor - centre), places) + node.real("epsilon", 1e-5));
    values = (x.tensor - centre) * scale;
  }
  Tensor centre, scale, values;
};

void instance_normalisation(Node& node) {
  const Laid x = node.input(0).ending_in(Node::axis_in(1, node.rank(0)));
  node.give(x.with(Standardised(node, x, 2).values * node.weight(1, {0}) + node.weight(2, {0})));
}

void group_normalisation(Node& node) {
  node.expect("stash_type", 1);
  const Shape sizes = node.shape(0);
  const int64_t groups = node.integers("num_groups", {0})[0], channels = sizes[Node::axis_in(1, node.rank(0))];
  if (node.opset() < 21) throw InputError("its scale had another meaning before opset 21");
  if (groups < 1 || channels % groups != 0) throw InputError("num_groups must divide the {} channels", channels);
  Shape apart = sizes;
  apart[1] /= groups;
  apart.insert(apart.begin() + 1, groups);
  const Laid grouped = node.reshaped(node.input(0), apart);
  const Laid y = node.reshaped(grouped.with(Standardised(node, grouped, 2).values), sizes).ending_in(1);
  node.give(y.with(y.tensor * node.weight(1, {0}) + node.weight(2, {0})));
}

void layer_normalisation(Node& node) {
  node.expect("stash_type", 1);
  std::vector<Tensor> operands;
  const Order order = node.align(node.has(2) ? std::vector{0, 1, 2} : std::vector{0, 1}, operands, true);
  const Standardised x(node, {operands[0], order}, Node::axis_in(node.integer("axis", -1), node.rank(0)));
  const Tensor scaled = x.values * operands[1];
  for (const Tensor output : {node.has(2) ? scaled + operands[2] : scaled, x.centre, x.scale})
    node.give({output, order});
}

Tensor euclidean_length(Tensor x, const Order& places) { return sqrt(sum(square(x), places)); }

void response_normalisation(Node& node) {
  const int64_t size = node.integers("size", {1})[0];
  if (size % 2 != 1) throw InputError("size = {} is not supported, as it has no middle", size);
  const Laid x = node.input(0).ending_in(Node::axis_in(1, node.rank(0)));
  node.give(
      x.with(response_norm(x.tensor, {static_cast<int>(size / 2), node.real("bias", 1),
                                      node.real("alpha", 1e-4) / static_cast<double>(size), node.real("beta", 0.75)})));
}

}  // namespace

Converters reduction_converters() {
  return {{"ReduceMean", reduction<mean>},
          {"ReduceSum", reduction<sum>},
          {"ReduceMax", reduction<maximum_over>},
          {"ReduceMin", reduction<minimum_over>},
          {"GlobalAveragePool", reduction<mean>},
          {"GlobalMaxPool", reduction<maximum_over>},
          {"ArgMax", arg_extreme},
          {"ArgMin", arg_extreme},
          {"Softmax", soft_maximum},
          {"LogSoftmax", soft_maximum},
          {"BatchNormalization", batch_normalisation},
          {"InstanceNormalization", instance_normalisation},
          {"GroupNormalization", group_normalisation},
          {"LayerNormalization", layer_normalisation},
          {"ReduceL2", reduction<euclidean_length>},
          {"LRN", response_normalisation}};
}

}  // namespace tercel::onnx
