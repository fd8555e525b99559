// resize(x), resize_like(x, like) and resize_grad(dy). The attribute "size" is that of the result.

#include "core/ops/families.h"
#include "core/ops/resizing.h"

namespace tercel {
namespace {

using Grid = ResizeOptions::Grid;

// Keeps the products in ResizeAxis inside an int.
constexpr int64_t longest_side = 1 << 14;

ResizeAxis resize_axis(const Attributes& attributes, int64_t from, int64_t to) {
  const auto in = static_cast<int>(from), out = static_cast<int>(to);
  const bool nearest = attributes.integer("nearest");
  switch (static_cast<Grid>(attributes.integer("grid"))) {
    case Grid::half_pixel: return {in, out, 2 * in, nearest ? in : in - out, 2 * out, nearest};
    case Grid::corners: return {in, out, 2 * (in - 1), nearest ? out - 1 : 0, std::max(2 * (out - 1), 1), nearest};
    default: return {in, out, in, 0, out, nearest};
  }
}

Shape map_size(Tensor x) {
  if (x.rank() != 4) throw InputError("expected [batch, height, width, channels], not {}", to_string(x.shape()));
  return {x.dim(1), x.dim(2)};
}

Type resized_type(const Attributes& attributes, Tensor x, const Shape& size) {
  const int64_t grid = attributes.integer("grid");
  if (grid < 0 || grid > static_cast<int>(Grid::origin)) throw InputError("there is no grid {}", grid);
  for (const Shape& sides : {map_size(x), size}) {
    if (sides.size() != 2 || std::ranges::min(sides) < 1 || std::ranges::max(sides) > longest_side)
      throw InputError("a height and a width must be from 1 to {}, not {}", longest_side, to_string(sides));
  }
  return {{x.dim(0), size[0], size[1], x.dim(3)}};
}

Type sized_type(const Attributes& attributes, const Inputs& inputs) {
  return resized_type(attributes, inputs[0], attributes.integers("size"));
}

Tensor to_size(const char* op, Tensor x, Attributes attributes, const Shape& size) {
  return map_size(x) == size ? x : make(op, {x}, attributes.set("size", size));
}

Tensor resize_gradient(Tensor y, Tensor dy, int index) {
  return index == 0 ? to_size("resize_grad", dy, y.attributes(), map_size(y.input(0))) : Tensor();
}

// Calls visit(index in the input, index in the output, weight).
template <class Real, class Visit>
void for_each_term(Tensor tensor, const Visit& visit) {
  const auto [batch, channels, height, width] = resizing_of(tensor);
  for (int i = 0; i < batch * height.out * width.out * channels; ++i) {
    const int pixel = i / channels, sample = pixel / width.out / height.out;
    const ResizeAxis::Source y = height.source(pixel / width.out % height.out), x = width.source(pixel % width.out);
    for (const auto& [row, down] : {std::pair{y.low, 1 - Real{y.share}}, {y.high, y.share}}) {
      for (const auto& [column, across] : {std::pair{x.low, 1 - Real{x.share}}, {x.high, x.share}})
        visit(((sample * height.in + row) * width.in + column) * channels + i % channels, i, down * across);
    }
  }
}

constexpr auto resize_reference = [](const auto& call) {
  for_each_term<RealOf<decltype(call)>>(
      call.tensor, [x = call.in(0), y = call.out()](int in, int out, auto weight) { y[out] += weight * x[in]; });
};

constexpr auto grad_reference = [](const auto& call) {
  for_each_term<RealOf<decltype(call)>>(
      call.tensor, [dy = call.in(0), dx = call.out()](int in, int out, auto weight) { dx[in] += weight * dy[out]; });
};

Attributes attributes_of(const ResizeOptions& options) {
  return Attributes().set_integer("nearest", options.nearest).set_integer("grid", static_cast<int>(options.grid));
}

}  // namespace

Resizing resizing_of(Tensor tensor) {
  const bool backward = tensor.is("resize_grad");
  const Tensor in = backward ? tensor : tensor.input(0), out = backward ? tensor.input(0) : tensor;
  return {static_cast<int>(in.dim(0)), static_cast<int>(in.dim(3)),
          resize_axis(tensor.attributes(), in.dim(1), out.dim(1)),
          resize_axis(tensor.attributes(), in.dim(2), out.dim(2))};
}

std::vector<Op> resize_ops() {
  return {
      {.name = "resize",
       .inputs = floats(1),
       .infer = sized_type,
       .gradient = resize_gradient,
       .reference = resize_reference},
      {.name = "resize_like",
       .inputs = floats(2),
       .infer = [](const Attributes& attributes,
                   const Inputs& x) { return resized_type(attributes, x[0], map_size(x[1])); },
       .gradient = resize_gradient,
       .lower = [](Tensor y, Mode) { return to_size("resize", y.input(0), y.attributes(), map_size(y)); }},
      {.name = "resize_grad", .inputs = floats(1), .infer = sized_type, .reference = grad_reference},
  };
}

Tensor resize(Tensor x, int64_t height, int64_t width, const ResizeOptions& options) {
  return make("resize", {x}, attributes_of(options).set("size", Shape{height, width}));
}

Tensor resize_like(Tensor x, Tensor like, const ResizeOptions& options) {
  return make("resize_like", {x, like}, attributes_of(options));
}

}  // namespace tercel
