// Matrix products, and the GRU.

#include "core/onnx/node.h"

namespace tercel::onnx {
namespace {

// x times input 1, which is [outputs, inputs] if `by_rows`, and otherwise the reverse.
Laid dense(Node& node, const Laid& x, bool by_rows) {
  const Shape weight = node.shape(1);
  const Tensor flat = x.tensor;
  // A map that was flattened in ONNX's order stays in ours, and the weights are rearranged in its place.
  const bool flattened = x.rank() == 2 && x.order[0] == 0 && flat.is("reshape") && flat.input(0).is("transpose") &&
                         flat.input(0).attributes().integers("order")[0] == 0 && flat.input(0).dim(0) == flat.dim(0);
  if (!flattened) return product_along(x, x.rank() - 1, node.weight(1, by_rows ? Order{0, 1} : Order{1, 0}));
  const Laid map(flat.input(0));
  const Order moves = map.tensor.attributes().integers("order");
  Shape sizes(map.tensor.shape().begin() + 1, map.tensor.shape().end());
  const int64_t outputs = weight[by_rows ? 0 : 1];
  sizes.insert(by_rows ? sizes.begin() : sizes.end(), outputs);
  Order order(map.rank());
  for (int axis = 0; axis < map.rank(); ++axis)
    order[moves[axis]] = by_rows ? axis : (axis + map.rank() - 1) % map.rank();
  return conv(flatten(map.tensor.input(0)), node.matrix(1, sizes, order));
}

void gemm(Node& node) {
  if (node.rank(0) != 2 || node.rank(1) != 2) throw InputError("it takes two matrices");
  Laid x = node.input(0);
  if (node.integer("transA", 0)) std::ranges::reverse(x.order);
  const auto scaled = [&](Tensor term, const char* key) {
    return node.real(key, 1) == 1 ? term : term * node.real(key, 1);
  };
  // PyTorch's attention folds [tokens, batch, features] to a matrix, which leaves a batch of 1 among the columns.
  const Shape sizes = x.shape();
  const bool folded = sizes[1] < 0 && (!node.has(2) || node.rank(2) < 2);
  Laid y = dense(node, folded ? x.reshaped({sizes[0], any_batch, -sizes[1]}) : x, node.integer("transB", 0));
  y.tensor = scaled(y.tensor, "alpha");
  node.ignore("beta");
  if (node.has(2)) y.tensor = y.tensor + scaled(node.weight(2, plain_order(node.rank(2))), "beta");
  node.give(folded ? y.reshaped({sizes[0], -y.tensor.dim(-1)}) : y);
}

void matrix_multiply(Node& node) {
  if (std::min(node.rank(0), node.rank(1)) < 2) throw InputError("vectors are not supported");
  if (node.rank(1) == 2 && (node.value(1).is_constant() || node.input(1).tensor.size() > 0))
    return node.give(dense(node, node.input(0), false));
  // Stacks of matrices: every product, and then their sums.
  const int rank = std::max(node.rank(0), node.rank(1)) + 1;
  const auto spread = [&](int input, int from_end) {
    Shape sizes = node.input(input).shape();
    sizes.insert(sizes.end() - from_end, 1);
    sizes.insert(sizes.begin(), rank - sizes.size(), 1);
    return node.input(input).reshaped(sizes).arranged(plain_order(rank));
  };
  const Tensor y = sum(spread(0, 0) * spread(1, 2), {rank - 2});
  Shape sizes = y.shape();
  sizes.erase(sizes.end() - 2);
  node.give(reshape(y, sizes));
}

// One direction of a GRU. Its gates are in the order update, reset, new.
class GruPass {
 public:
  GruPass(Node& node, int64_t direction)
      : units_(node.shape(2).back()), resets_late_(node.integer("linear_before_reset", 0)) {
    const auto own = [&](int input, const Shape& shape) {
      return reshape(slice(node.weight(input, plain_order(node.rank(input))), 0, direction, direction + 1), shape);
    };
    input_weight_ = own(1, {3 * units_, node.shape(1).back()});
    state_weight_ = own(2, {3 * units_, units_});
    bias_ = node.has(3) ? own(3, {6 * units_}) : broadcast(input_weight_.graph().constant(0), {6 * units_});
  }

  // x is [batch, time, features]. Gives the state after each step.
  std::vector<Tensor> run(Tensor x, Tensor state, bool backward) const {
    const Tensor gates = product_along(x, 2, input_weight_).tensor + slice(bias_, 0, 0, 3 * units_);
    std::vector<Tensor> states(x.dim(1));
    for (int64_t step = 0; step < x.dim(1); ++step) {
      const int64_t time = backward ? x.dim(1) - 1 - step : step;
      const auto from_input = [&](int gate) { return part(flatten(slice(gates, 1, time, time + 1)), 1, gate); };
      const auto from_state = [&](Tensor h, int gate) {
        return conv(h, part(state_weight_, 0, gate)) + part(bias_, 0, 3 + gate);
      };
      const Tensor update = sigmoid(from_input(0) + from_state(state, 0));
      const Tensor reset = sigmoid(from_input(1) + from_state(state, 1));
      const Tensor fresh =
          tanh(from_input(2) + (resets_late_ ? reset * from_state(state, 2) : from_state(reset * state, 2)));
      states[time] = state = fresh + update * (state - fresh);
    }
    return states;
  }

 private:
  Tensor part(Tensor x, int axis, int index) const { return slice(x, axis, index * units_, (index + 1) * units_); }

  int64_t units_;
  bool resets_late_;
  Tensor input_weight_, state_weight_, bias_;
};

void gru(Node& node) {
  if (node.rank(0) != 3 || node.rank(1) != 3 || node.rank(2) != 3) throw InputError("its first inputs have three axes");
  const int64_t units = node.shape(2).back();
  node.expect("hidden_size", units);
  const auto activations = node.get("activations", std::vector<std::string>{});
  for (size_t i = 0; i < activations.size(); ++i) {
    if (activations[i] != (i % 2 == 0 ? "Sigmoid" : "Tanh"))
      throw InputError("activations other than the usual are not supported");
  }
  const bool batch_first = node.integer("layout", 0);
  const Order order = batch_first ? Order{0, 1, 2} : Order{1, 0, 2};
  const Tensor x = node.input(0).arranged(order);
  if (node.has(4) && std::ranges::min(node.known_integers(4)) != x.dim(1))
    throw InputError("sequence_lens is not supported");
  const std::string direction = node.choice("direction", {"forward", "reverse", "bidirectional"});
  const Shape state_shape{x.dim(0), units};

  std::vector<Tensor> sequences, ends;
  for (int pass = 0; pass < (direction == "bidirectional" ? 2 : 1); ++pass) {
    const Tensor first =
        node.has(5) ? flatten(slice(node.weight_beside(5, node.shape(5), {x, order}, false), 1, pass, pass + 1))
                    : x.graph().constant(0);
    const bool backward = pass == 1 || direction == "reverse";
    std::vector<Tensor> states = GruPass(node, pass).run(x, broadcast(first, state_shape), backward);
    ends.push_back(reshape(backward ? states.front() : states.back(), {x.dim(0), 1, units}));
    for (Tensor& state : states) state = reshape(state, {x.dim(0), 1, 1, units});
    sequences.push_back(concat(states, 1));
  }
  node.give({concat(sequences, 2), batch_first ? Order{0, 1, 2, 3} : Order{2, 0, 1, 3}});
  node.give({concat(ends, 1), order});
}

}  // namespace

Laid product_along(const Laid& x, int64_t axis, Tensor weight) {
  Node::expect_within_sample(x, axis);
  const Laid rows = x.ending_in(axis);
  Shape shape = rows.tensor.shape();
  const Tensor y = conv(reshape(rows.tensor, {rows.tensor.size() / shape.back(), shape.back()}), weight);
  shape.back() = weight.dim(0);
  return rows.with(reshape(y, shape));
}

Converters matrix_converters() { return {{"Gemm", gemm}, {"MatMul", matrix_multiply}, {"GRU", gru}}; }

}  // namespace tercel::onnx
