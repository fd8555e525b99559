// Operators that move elements and change none.

#include "core/onnx/node.h"

namespace tercel::onnx {
namespace {

void give_moved(Node& node, const Laid& result) { node.give(result, node.value(0).whole); }
void give_reshaped(Node& node, const Shape& sizes) { give_moved(node, node.reshaped(node.input(0), sizes)); }

void reshape_to(Node& node) {
  const Shape from = node.shape(0);
  Shape sizes = node.known_integers(1);
  const bool copies_zeros = !node.integer("allowzero", 0);
  for (size_t axis = 0; axis < std::min(sizes.size(), from.size()); ++axis) {
    if (sizes[axis] == 0 && copies_zeros) sizes[axis] = from[axis];
  }
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end()) {
    *open = 1;
    check_shape(sizes);
    *open = element_count(from) / element_count(sizes);
  }
  give_reshaped(node, sizes);
}

void flatten_at(Node& node) {
  const Shape from = node.shape(0);
  const int64_t given = node.integer("axis", 1);
  const int64_t axis = given == node.rank(0) ? given : Node::axis_in(given, node.rank(0));
  give_reshaped(node, {element_count(from, 0, axis), element_count(from, axis, from.size())});
}

void squeeze(Node& node) {
  const Shape sizes = node.shape(0);
  Order axes = node.integers_from("axes", 1);
  for (int64_t& axis : axes) axis = Node::axis_in(axis, node.rank(0));
  Laid x = node.input(0);
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (axes.empty() ? sizes[axis] == 1 : std::ranges::contains(axes, axis)) x = node.respliced(x, axis, axis + 1, {});
  }
  give_moved(node, x);
}

void unsqueeze(Node& node) {
  Laid x = node.input(0);
  const Order given = node.integers_from("axes", 1);
  std::set<int64_t> axes;
  for (const int64_t axis : given) axes.insert(Node::axis_in(axis, x.rank() + static_cast<int>(given.size())));
  if (axes.size() != given.size()) throw InputError("it names an axis twice");
  for (const int64_t axis : axes) x = node.respliced(x, axis, axis, {1});
  give_moved(node, x);
}

// Only the note of where the axes lie changes.
Laid permuted(Laid x, const Order& moves) {
  for (int64_t& axis : x.order) axis = std::ranges::find(moves, axis) - moves.begin();
  return x;
}

void transpose_axes(Node& node) {
  const Order plain = plain_order(node.rank(0)), moves = node.integers("perm", {plain.rbegin(), plain.rend()});
  if (!std::ranges::is_permutation(moves, plain)) throw InputError("perm must name each axis once");
  give_moved(node, permuted(node.input(0), moves));
}

// DepthToSpace and SpaceToDepth, as ONNX defines them.
void move_blocks(Node& node) {
  const Shape from = node.shape(0);
  const int64_t side = node.integers("blocksize", {0})[0];
  if (from.size() != 4 || side < 1) throw InputError("it takes four axes, and a blocksize");
  const int64_t n = from[0], c = from[1], h = from[2], w = from[3], area = side * side;
  const auto through = [&](const Shape& parts, const Order& moves, const Shape& to) {
    give_moved(node, node.reshaped(permuted(node.reshaped(node.input(0), parts), moves), to));
  };
  if (node.type() == "SpaceToDepth")
    return through({n, c, h / side, side, w / side, side}, {0, 3, 5, 1, 2, 4}, {n, c * area, h / side, w / side});
  const Shape to{n, c / area, h * side, w * side};
  if (node.choice("mode", {"DCR", "CRD"}) == "DCR")
    return through({n, side, side, c / area, h, w}, {0, 3, 4, 1, 5, 2}, to);
  through({n, c / area, side, side, h, w}, {0, 1, 4, 2, 5, 3}, to);
}

void concatenate(Node& node) {
  std::vector<int> present;
  for (int i = 0; i < node.input_count(); ++i) {
    if (node.has(i)) present.push_back(i);
  }
  if (present.empty()) throw InputError("empty tensors are not supported");
  const Laid lead = node.input(node.leading_input(present));
  const int place = lead.place_of(Node::axis_in(node.integer("axis", 1), lead.rank()));
  std::vector<Tensor> parts;
  for (const int i : present) {
    if (node.rank(i) != lead.rank()) throw InputError("its inputs differ in their number of axes");
    parts.push_back(place > 0 ? node.part_beside(i, node.shape(i), lead) : node.weight(i, lead.order, false));
  }
  give_moved(node, lead.with(concat(parts, place)));
}

void tile(Node& node) {
  Laid x = node.input(0);
  const Shape counts = node.known_integers(1);
  if (std::ssize(counts) != x.rank()) throw InputError("it needs a count for each axis");
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (counts[axis] == 1) continue;
    Node::expect_within_sample(x, axis);
    const int place = x.place_of(axis);
    Shape shape = x.tensor.shape(), apart = shape;
    apart.push_back(1);
    std::rotate(apart.begin() + place, apart.end() - 1, apart.end());
    const Tensor once = reshape(x.tensor, apart);
    apart[place] = counts[axis];
    const Tensor repeated = broadcast(once, apart);
    shape[place] *= counts[axis];
    x.tensor = reshape(repeated, shape);
  }
  give_moved(node, x);
}

void split(Node& node) {
  const Laid x = node.input(0);
  const int64_t axis = Node::axis_in(node.integer("axis", 0), x.rank()), size = node.shape(0)[axis];
  const auto count = static_cast<int64_t>(node.output_count());
  node.expect("num_outputs", count);
  Shape sizes = node.integers_from("split", 1);
  for (int64_t start = 0, each = (size + count - 1) / count, even = sizes.empty(); even && start < size; start += each)
    sizes.push_back(std::min(each, size - start));
  int64_t start = 0;
  for (const int64_t part : sizes) {
    if (part < 1 || part > size) throw InputError("empty tensors are not supported");
    give_moved(node, x.with(slice(x.tensor, x.place_of(axis), start, start + part)));
    start += part;
  }
  if (start != size) throw InputError("its parts come to {}, and the axis has {}", start, size);
}

void slice_axes(Node& node) {
  Laid x = node.input(0);
  const Shape starts = node.integers_from("starts", 1), ends = node.integers_from("ends", 2);
  Order axes = node.integers_from("axes", 3), steps = node.has(4) ? node.known_integers(4) : Order(starts.size(), 1);
  if (axes.empty()) axes = plain_order(static_cast<int>(starts.size()));
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size() ||
      std::ranges::contains(steps, 0))
    throw InputError("its starts, ends, axes and steps do not fit each other");
  for (size_t i = 0; i < starts.size(); ++i) {
    const int64_t axis = Node::axis_in(axes[i], x.rank()), size = node.shape(0)[axis], step = steps[i];
    const auto within = [&](int64_t place, int64_t least) {
      return std::clamp(place < 0 ? place + size : place, least, step > 0 ? size : size - 1);
    };
    Order places;
    for (int64_t at = within(starts[i], 0), end = within(ends[i], step > 0 ? 0 : -1); step > 0 ? at < end : at > end;
         at += step)
      places.push_back(at);
    if (step == 1 && std::ssize(places) == size) continue;
    // Shape arithmetic slices nothing out of a list now and then.
    if (places.empty() && node.value(0).known && x.rank() == 1) return node.give(whole_numbers({0}, {}));
    x = x.picked(axis, places);
  }
  give_moved(node, x);
}

void expand(Node& node) {
  Shape sizes = node.known_integers(1), from = node.shape(0);
  const size_t rank = std::max(sizes.size(), from.size());
  for (Shape* shape : {&sizes, &from}) shape->insert(shape->begin(), rank - shape->size(), 1);
  const Laid x = node.reshaped(node.input(0), from);
  Shape target = x.tensor.shape();
  for (size_t axis = 0; axis < rank; ++axis) {
    if (sizes[axis] < 1) throw InputError("empty tensors are not supported");
    if (sizes[axis] != 1 && sizes[axis] != from[axis]) target[x.place_of(static_cast<int64_t>(axis))] = sizes[axis];
  }
  give_moved(node, x.with(broadcast(x.tensor, target)));
}

// The place that an edge or a mirror repeats at `place`, which may lie outside.
int64_t repeated_at(const std::string& mode, int64_t place, int64_t size) {
  if (mode == "edge" || size == 1) return std::clamp<int64_t>(place, 0, size - 1);
  if (mode == "wrap") return (place % size + size) % size;
  const int64_t folded = std::abs(place) % (2 * size - 2);
  return folded < size ? folded : 2 * size - 2 - folded;
}

void pad_axes(Node& node) {
  Laid x = node.input(0);
  const Shape amounts = node.integers_from("pads", 1);
  const Order axes = node.has(3) ? node.known_integers(3) : plain_order(x.rank());
  const std::string mode = node.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const double value = node.has(2) ? node.known_reals(2)[0] : node.real("value", 0);
  if (amounts.size() != 2 * axes.size()) throw InputError("pads needs two values for each axis");
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = Node::axis_in(axes[i], x.rank()), before = amounts[i], after = amounts[i + axes.size()];
    if (before == 0 && after == 0) continue;
    Node::expect_within_sample(x, axis);
    const int place = x.place_of(axis);
    const Tensor kept =
        slice(x.tensor, place, std::max<int64_t>(-before, 0), x.tensor.dim(place) + std::min<int64_t>(after, 0));
    const auto padded = [&](Tensor inner) {
      return pad(inner, place, std::max<int64_t>(before, 0), std::max<int64_t>(after, 0));
    };
    x.tensor = padded(kept);
    if (mode != "constant") {
      Order places = plain_order(static_cast<int>(x.tensor.dim(place)));
      for (int64_t& at : places) at = repeated_at(mode, at - std::max<int64_t>(before, 0), kept.dim(place));
      x = x.with(kept).picked(axis, places);
    } else if (value != 0) {
      x.tensor = x.tensor + gate(value, 1 - padded(broadcast(kept.graph().constant(1), kept.shape())));
    }
  }
  give_moved(node, x);
}

}  // namespace

Converters shape_converters() {
  return {{"Reshape", reshape_to},
          {"Flatten", flatten_at},
          {"Squeeze", squeeze},
          {"Unsqueeze", unsqueeze},
          {"Transpose", transpose_axes},
          {"Concat", concatenate},
          {"DepthToSpace", move_blocks},
          {"SpaceToDepth", move_blocks},
          {"Tile", tile},
          {"Split", split},
          {"Slice", slice_axes},
          {"Expand", expand},
          {"Pad", pad_axes}};
}

}  // namespace tercel::onnx
