#include "core/onnx/layout.h"

#include <numeric>

#include "core/base/error.h"

namespace tercel::onnx {
namespace {

// Axes of a reshape's source and of its target that hold the same elements.
struct Group {
  Order source, target;
};

Order axes_where(const Shape& shape, bool unit) {
  Order axes = plain_order(static_cast<int>(shape.size()));
  std::erase_if(axes, [&](int64_t axis) { return (shape[axis] == 1) != unit; });
  return axes;
}

// Axes of size 1 are in none of them.
std::vector<Group> match_groups(const Shape& source, const Shape& target) {
  // Any prime can stand for the batch size.
  const auto weight = [](int64_t size) { return size < 0 ? -size * 1'000'003 : size; };
  const Order from = axes_where(source, false), to = axes_where(target, false);
  std::vector<Group> groups;
  int64_t taken = 1, given = 1;
  for (size_t i = 0, j = 0; i < from.size() || j < to.size();) {
    if (taken == given) groups.emplace_back();
    if (j == to.size() || (i < from.size() && taken <= given)) {
      taken *= weight(source[groups.back().source.emplace_back(from[i++])]);
    } else {
      given *= weight(target[groups.back().target.emplace_back(to[j++])]);
    }
  }
  if (taken != given) throw InputError("{} does not reshape to {}", to_string(source), to_string(target));
  return groups;
}

// As one column of a table whose rows are `step` long.
Tensor every_nth(Tensor x, int axis, int64_t first, int64_t last, int64_t step) {
  const int64_t column = std::min(first, step - 1), rows = (last - first) / step + 1;
  x = slice(x, axis, first - column, std::max(last + 1, std::min(last - column + step, x.dim(axis))));
  if (x.dim(axis) < rows * step) x = pad(x, axis, 0, rows * step - x.dim(axis));
  Shape shape = x.shape();
  shape[axis] = rows;
  Shape table = shape;
  table.insert(table.begin() + axis + 1, step);
  return reshape(slice(reshape(x, table), axis + 1, column, column + 1), shape);
}

}  // namespace

Order plain_order(int rank) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order channels_last(int rank) {
  Order order = plain_order(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Order channels_first(int rank) {
  Order order = plain_order(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

int Laid::place_of(int64_t axis) const { return static_cast<int>(std::ranges::find(order, axis) - order.begin()); }

Shape Laid::shape() const {
  Shape sizes(rank());
  for (int place = 0; place < rank(); ++place) sizes[order[place]] = tensor.dim(place);
  return sizes;
}

Tensor Laid::arranged(const Order& wanted) const {
  Order places;
  for (const int64_t axis : wanted) places.push_back(place_of(axis));
  return transpose(tensor, places);
}

Laid Laid::ending_in(int64_t axis) const {
  Order wanted = order;
  std::erase(wanted, axis);
  wanted.push_back(axis);
  return {arranged(wanted), wanted};
}

// Only the axes of one group have to lie side by side, so the groups stay in the order that they are in.
Laid Laid::reshaped(const Shape& target) const {
  std::vector<Group> groups = match_groups(shape(), target);
  std::ranges::sort(groups, {}, [&](const Group& group) {
    return place_of(std::ranges::min(group.source, {}, [&](int64_t axis) { return place_of(axis); }));
  });
  Order before, after;
  for (const Group& group : groups) {
    before.append_range(group.source);
    after.append_range(group.target);
  }
  for (int place = 0; place < rank(); ++place) {
    if (tensor.dim(place) == 1) before.insert(before.begin() + place, order[place]);
  }
  const int64_t batch_axes = tensor.size() < 0 ? 1 : 0;
  for (const int64_t axis : axes_where(target, true))
    after.insert(after.begin() + std::clamp<int64_t>(axis, batch_axes, std::ssize(after)), axis);
  Shape sizes;
  for (const int64_t axis : after) sizes.push_back(target[axis]);
  return {reshape(arranged(before), sizes), after};
}

Laid Laid::picked(int64_t axis, const std::vector<int64_t>& places) const {
  if (places.empty()) throw InputError("empty tensors are not supported");
  const int64_t step = places.size() > 2 ? places[1] - places[0] : 1;
  if (step > 1 &&
      std::ranges::adjacent_find(places, [&](int64_t a, int64_t b) { return b - a != step; }) == places.end())
    return with(every_nth(tensor, place_of(axis), places.front(), places.back(), step));
  std::vector<Tensor> runs;
  for (size_t first = 0, last = 1; first < places.size(); first = last++) {
    while (last < places.size() && places[last] == places[last - 1] + 1) ++last;
    runs.push_back(slice(tensor, place_of(axis), places[first], places[last - 1] + 1));
  }
  return with(concat(runs, place_of(axis)));
}

}  // namespace tercel::onnx
