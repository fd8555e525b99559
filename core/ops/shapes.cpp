// Ops that move, repeat or sum elements. They come in pairs, each the other's gradient.

#include <numeric>

#include "core/ops/families.h"

namespace tercel {
namespace {

int64_t checked_axis(Tensor x, int64_t axis) {
  if (axis < 0 || axis >= x.rank()) throw InputError("{} has no axis {}", to_string(x.shape()), axis);
  return axis;
}

int64_t from_start(Tensor x, int64_t axis) { return axis < 0 ? axis + x.rank() : axis; }

std::vector<int64_t> all_axes(Tensor x) {
  std::vector<int64_t> axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Type reshape_type(const Attributes& attributes, const Inputs& inputs) {
  const Shape& shape = attributes.integers("shape");
  if (element_count(shape) != inputs[0].size()) throw InputError("the elements do not fill {}", to_string(shape));
  return {shape};
}

Type transpose_type(const Attributes& attributes, const Inputs& inputs) {
  const std::vector<int64_t>& order = attributes.integers("order");
  if (!std::ranges::is_permutation(order, all_axes(inputs[0])) || order.size() > most_transposed_axes)
    throw InputError("{} is not an order of its axes, of which there may be {}", to_string(order),
                     most_transposed_axes);
  Shape shape;
  for (const int64_t axis : order) shape.push_back(inputs[0].shape()[axis]);
  return {shape};
}

constexpr auto transpose_reference = [](const auto& call) {
  const Array result = transposed(call.inputs[0], call.attributes().integers("order"));
  std::ranges::copy(result.template as<RealOf<decltype(call)>>(), call.out().begin());
};

Tensor transpose_gradient(Tensor y, Tensor dy, int /*index*/) {
  std::vector<int64_t> back(y.rank());
  for (int axis = 0; axis < y.rank(); ++axis) back[y.attributes().integers("order")[axis]] = axis;
  return transpose(dy, back);
}

Type broadcast_type(const Attributes& attributes, const Inputs& inputs) {
  const Shape& shape = attributes.integers("shape");
  if (broadcast_shape(inputs[0].shape(), shape) != shape)
    throw InputError("it does not repeat to {}", to_string(shape));
  return {shape};
}

constexpr auto broadcast_reference = [](const auto& call) {
  const auto x = call.in(0);
  const auto y = call.out();
  for (int64_t i = 0; i < std::ssize(y); ++i)
    y[i] = x[broadcast_source(i, call.result.shape(), call.inputs[0].shape())];
};

Type sum_type(const Attributes& attributes, const Inputs& inputs) {
  Shape shape = inputs[0].shape();
  for (const int64_t axis : attributes.integers("axes")) shape[checked_axis(inputs[0], axis)] = 1;
  return {shape};
}

constexpr auto sum_reference = [](const auto& call) {
  const auto x = call.in(0);
  const auto y = call.out();
  for (int64_t i = 0; i < std::ssize(x); ++i)
    y[broadcast_source(i, call.inputs[0].shape(), call.result.shape())] += x[i];
};

// The divisor of a mean, which may hold the batch size and so has to wait for it.
Op count_op() {
  return {.name = "count",
          .inputs = floats(1),
          .infer =
              [](const Attributes& attributes, const Inputs& inputs) {
                sum_type(attributes, inputs);
                return Type{};
              },
          .gradient = no_gradient,
          .lower =
              [](Tensor y, Mode) {
                const int64_t count = y.input(0).size() / element_count(sum_type(y.attributes(), y.inputs()).shape);
                return y.graph().constant(static_cast<double>(count));
              }};
}

// `slice` takes `before` and `after` elements off the ends of an axis, and `pad` puts them on.
template <int sign>
Type trimmed_type(const Attributes& attributes, const Inputs& inputs) {
  Shape shape = inputs[0].shape();
  int64_t& size = shape[checked_axis(inputs[0], attributes.integer("axis"))];
  if (size < 0) throw InputError("the batch axis has no fixed size");
  for (const char* key : {"before", "after"}) {
    const int64_t count = attributes.integer(key);
    size += sign * std::clamp<int64_t>(count, 0, max_elements);
    if (count < 0 || size < 1) throw InputError("the range lies outside the axis");
  }
  return {shape};
}

// Calls visit(index in the part, index in the whole) for each element of the part.
template <class Visit>
void for_each_in_part(const Attributes& attributes, const Shape& part, const Shape& whole, const Visit& visit) {
  const int64_t axis = attributes.integer("axis");
  const int64_t inner = element_count(part, axis + 1, part.size());
  const int64_t start = attributes.integer("before") * inner;
  const int64_t run = part[axis] * inner;
  for (int64_t i = 0; i < element_count(part); ++i) visit(i, i / run * whole[axis] * inner + start + i % run);
}

constexpr auto slice_reference = [](const auto& call) {
  for_each_in_part(call.attributes(), call.result.shape(), call.inputs[0].shape(),
                   [x = call.in(0), y = call.out()](int64_t part, int64_t whole) { y[part] = x[whole]; });
};

constexpr auto pad_reference = [](const auto& call) {
  for_each_in_part(call.attributes(), call.inputs[0].shape(), call.result.shape(),
                   [x = call.in(0), y = call.out()](int64_t part, int64_t whole) { y[whole] = x[part]; });
};

Attributes ends(Tensor x, int axis, int64_t before, int64_t after) {
  return Attributes()
      .set_integer("axis", from_start(x, axis))
      .set_integer("before", before)
      .set_integer("after", after);
}

Type concat_type(const Attributes& attributes, const Inputs& inputs) {
  const int64_t axis = checked_axis(inputs[0], attributes.integer("axis"));
  Shape shape = inputs[0].shape();
  if (shape[axis] < 0) throw InputError("the batch axis has no fixed size");
  int64_t total = 0;
  for (const Tensor part : inputs) {
    total += shape[axis] = part.shape()[checked_axis(part, axis)];
    expect_shape(part, shape, "each part, like the first,");
  }
  shape[axis] = total;
  return {shape};
}

constexpr auto concat_reference = [](const auto& call) {
  Attributes place = call.attributes();
  int64_t before = 0;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    for_each_in_part(place.set_integer("before", before), call.inputs[i].shape(), call.result.shape(),
                     [x = call.in(i), y = call.out()](int64_t part, int64_t whole) { y[whole] = x[part]; });
    before += call.inputs[i].shape()[place.integer("axis")];
  }
};

Tensor concat_gradient(Tensor y, Tensor dy, int index) {
  const auto axis = static_cast<int>(y.attributes().integer("axis"));
  int64_t before = 0;
  for (int i = 0; i < index; ++i) before += y.input(i).dim(axis);
  return slice(dy, axis, before, before + y.input(index).dim(axis));
}

Attributes over(Tensor x, std::vector<int64_t> axes) {
  for (int64_t& axis : axes) axis = from_start(x, axis);
  return Attributes().set("axes", std::move(axes));
}

}  // namespace

std::vector<Op> shape_ops() {
  return {
      {.name = "reshape",
       .inputs = floats(1),
       .infer = reshape_type,
       .gradient = [](Tensor y, Tensor dy, int) { return reshape(dy, y.input(0).shape()); },
       .reference = [](const auto& call) { std::ranges::copy(call.in(0), call.out().begin()); }},
      {.name = "transpose",
       .inputs = floats(1),
       .infer = transpose_type,
       .gradient = transpose_gradient,
       .reference = transpose_reference},
      {.name = "broadcast",
       .inputs = floats(1),
       .infer = broadcast_type,
       .gradient = [](Tensor y, Tensor dy, int) { return sum_to(dy, y.input(0).shape()); },
       .reference = broadcast_reference,
       .formula = Formula::identity},
      {.name = "sum",
       .inputs = floats(1),
       .infer = sum_type,
       .gradient = [](Tensor y, Tensor dy, int) { return broadcast(dy, y.input(0).shape()); },
       .reference = sum_reference},
      count_op(),
      {.name = "slice",
       .inputs = floats(1),
       .infer = trimmed_type<-1>,
       .gradient = [](Tensor y, Tensor dy, int) { return make("pad", {dy}, y.attributes()); },
       .reference = slice_reference},
      {.name = "pad",
       .inputs = floats(1),
       .infer = trimmed_type<1>,
       .gradient = [](Tensor y, Tensor dy, int) { return make("slice", {dy}, y.attributes()); },
       .reference = pad_reference},
      {.name = "concat",
       .inputs = floats(most_concat_parts),
       .takes_fewer = true,
       .infer = concat_type,
       .gradient = concat_gradient,
       .reference = concat_reference},
  };
}

Tensor reshape(Tensor x, const Shape& shape) {
  if (x.is("reshape")) x = x.input(0);
  return x.shape() == shape ? x : make("reshape", {x}, Attributes().set("shape", shape));
}

Tensor flatten(Tensor x) { return reshape(x, {x.dim(0), element_count(x.shape(), 1, x.rank())}); }

Tensor transpose(Tensor x, const std::vector<int64_t>& order) {
  if (order == all_axes(x)) return x;
  const Attributes attributes = Attributes().set("order", order);
  const Shape shape = transpose_type(attributes, {x}).shape;
  std::vector<int64_t> moved = order;
  if (x.is("transpose")) {
    for (int64_t& axis : moved) axis = x.attributes().integers("order")[axis];
    return transpose(x.input(0), moved);
  }
  // Axes of size 1 move no elements.
  std::erase_if(moved, [&](int64_t axis) { return x.shape()[axis] == 1; });
  return std::ranges::is_sorted(moved) ? reshape(x, shape) : make("transpose", {x}, attributes);
}

Tensor broadcast(Tensor x, const Shape& shape) {
  return x.shape() == shape ? x : make("broadcast", {x}, Attributes().set("shape", shape));
}

Tensor slice(Tensor x, int axis, int64_t begin, int64_t end) {
  const int64_t size = x.shape()[checked_axis(x, from_start(x, axis))];
  return begin == 0 && end == size ? x : make("slice", {x}, ends(x, axis, begin, size - end));
}

Tensor pad(Tensor x, int axis, int64_t before, int64_t after) { return make("pad", {x}, ends(x, axis, before, after)); }

Tensor concat(const std::vector<Tensor>& parts, int axis) {
  if (parts.empty()) throw InputError("concat needs at least one part");
  if (parts.size() == 1) return parts[0];
  if (parts.size() > most_concat_parts) {
    const auto middle = parts.begin() + std::ssize(parts) / 2;
    return concat({concat(Inputs(parts.begin(), middle), axis), concat(Inputs(middle, parts.end()), axis)}, axis);
  }
  return make("concat", parts, Attributes().set_integer("axis", from_start(parts[0], axis)));
}

Tensor sum(Tensor x, const std::vector<int64_t>& axes) { return axes.empty() ? x : make("sum", {x}, over(x, axes)); }
Tensor mean(Tensor x, const std::vector<int64_t>& axes) { return sum(x, axes) / make("count", {x}, over(x, axes)); }
Tensor sum(Tensor x) { return reshape(sum(x, all_axes(x)), {}); }
Tensor mean(Tensor x) { return reshape(mean(x, all_axes(x)), {}); }

Tensor sum_to(Tensor x, const Shape& shape) {
  const auto added = x.rank() - std::ssize(shape);
  std::vector<int64_t> axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) != 1 && (axis < added || shape[axis - added] == 1)) axes.push_back(axis);
  }
  return reshape(sum(x, axes), shape);
}

}  // namespace tercel
