// Operators that read or write at places given by constant indices.

#include "core/onnx/node.h"

namespace tercel::onnx {
namespace {

int64_t from_start(int64_t place, int64_t size) {
  if (place < -size || place >= size) throw InputError("an axis of {} has no index {}", size, place);
  return place < 0 ? place + size : place;
}

bool is_all(const Order& places, int64_t size) { return places == plain_order(static_cast<int>(size)); }

void gather(Node& node) {
  const int64_t axis = Node::axis_in(node.integer("axis", 0), node.rank(0)), size = node.shape(0)[axis];
  Order places = node.known_integers(1);
  for (int64_t& place : places) place = from_start(place, size);
  const Laid x = node.input(0);
  node.give(node.respliced(is_all(places, size) ? x : x.picked(axis, places), axis, axis + 1, node.shape(1)),
            node.value(0).whole);
}

// The places along each leading axis of the data, of which the indices must be every combination, in order. That is
// how exporters write slices and pooling windows.
std::vector<Order> grid_of_indices(const Node& node) {
  const Shape sizes = node.shape(0), table = node.shape(1);
  const Order indices = node.known_integers(1);
  if (table.empty() || indices.empty() || table.back() > node.rank(0)) throw InputError("its indices do not fit");
  const int64_t axes = table.back(), count = std::ssize(indices) / axes;
  std::vector<Order> grid(axes);
  // Each axis's index stays the same for `run` entries: as many as the later axes have combinations.
  for (int64_t axis = 0, span = count; axis < axes; ++axis) {
    const auto at = [&](int64_t entry) { return from_start(indices[entry * axes + axis], sizes[axis]); };
    const auto repeats = [&](int64_t run) {
      for (int64_t entry = 0; entry < count; ++entry) {
        if (at(entry) != at(entry % span / run * run)) return false;
      }
      return true;
    };
    int64_t run = axis + 1 == axes ? 1 : span;
    while (run > 0 && (span % run != 0 || !repeats(run))) --run;
    if (run == 0) throw InputError("indices that do not form a grid are not supported");
    for (int64_t entry = 0; entry < span; entry += run) grid[axis].push_back(at(entry));
    span = run;
  }
  return grid;
}

void gather_grid(Node& node) {
  node.expect("batch_dims", 0);
  const std::vector<Order> grid = grid_of_indices(node);
  const Shape from = node.shape(0);
  Laid x = node.input(0);
  for (int axis = 0; axis < std::ssize(grid); ++axis)
    x = is_all(grid[axis], from[axis]) ? x : x.picked(axis, grid[axis]);
  Shape sizes = node.shape(1);
  sizes.pop_back();
  node.give(node.respliced(x, 0, std::ssize(grid), sizes), node.value(0).whole);
}

// PyTorch writes an assignment to a slice with this.
void scatter_grid(Node& node) {
  node.choice("reduction", {"none"});
  const std::vector<Order> grid = grid_of_indices(node);
  const Shape sizes = node.shape(0);
  Shape block = sizes;
  for (size_t axis = 0; axis < grid.size(); ++axis) block[axis] = std::ssize(grid[axis]);
  const Laid lead = node.value(0).is_constant() ? node.reshaped(node.input(2), block) : node.input(0);
  const auto operand = [&](int input, const Shape& shape) { return node.part_beside(input, shape, lead); };

  // Narrowed to the block one axis at a time, and then widened again around the new values.
  std::vector<std::pair<int, Laid>> surroundings;
  Laid x = lead.with(operand(0, sizes));
  for (int axis = 0; axis < std::ssize(grid); ++axis) {
    if (is_all(grid[axis], sizes[axis])) continue;
    Node::expect_within_sample(x, axis);
    x = surroundings.emplace_back(axis, x).second.picked(axis, grid[axis]);
  }
  x.tensor = operand(2, block);
  for (; !surroundings.empty(); surroundings.pop_back()) {
    const auto& [axis, old] = surroundings.back();
    Order places = plain_order(static_cast<int>(sizes[axis]));
    for (int64_t i = 0; i < block[axis]; ++i) places[grid[axis][i]] = sizes[axis] + i;
    x = x.with(concat({old.tensor, x.tensor}, x.place_of(axis))).picked(axis, places);
  }
  node.give(x, node.value(0).whole);
}

}  // namespace

Converters indexing_converters() {
  return {{"Gather", gather}, {"GatherND", gather_grid}, {"ScatterND", scatter_grid}};
}

}  // namespace tercel::onnx
