// Where values enter a graph.

#include "core/ops/families.h"

namespace tercel {
namespace {

Type declared(const Attributes& attributes, const Inputs& /*inputs*/) {
  if (attributes.text("name").empty()) throw InputError("the name is empty");
  return {attributes.integers("shape"), parse_dtype(attributes.text("dtype"))};
}

Type constant_type(const Attributes& attributes, const Inputs& /*inputs*/) {
  const Shape& shape = attributes.integers("shape");
  const auto count = std::ssize(attributes.reals("values"));
  if (count != element_count(shape)) throw InputError("{} values do not fill {}", count, to_string(shape));
  return {shape};
}

Type pixels_type(const Attributes& attributes, const Inputs& inputs) {
  for (const char* key : {"scale", "offset"}) {
    if (std::ssize(attributes.reals(key)) != channels_of(inputs[0])) throw InputError("expected one {} a channel", key);
  }
  return {inputs[0].shape()};
}

constexpr auto pixels_reference = [](const auto& call) {
  const auto& scale = call.attributes().reals("scale");
  const auto& offset = call.attributes().reals("offset");
  const auto x = call.template in<uint8_t>(0);
  const auto y = call.out();
  for (size_t i = 0; i < x.size(); ++i) y[i] = x[i] * scale[i % scale.size()] + offset[i % offset.size()];
};

}  // namespace

std::vector<Op> leaf_ops() {
  return {
      {.name = "input", .infer = declared},
      {.name = "parameter", .infer = declared},
      {.name = "state", .infer = declared},
      {.name = "constant",
       .infer = constant_type,
       .reference = [](const auto& call) { std::ranges::copy(call.attributes().reals("values"), call.out().begin()); }},
      {.name = "from_pixels", .inputs = {DType::u8}, .infer = pixels_type, .reference = pixels_reference},
  };
}

Tensor from_pixels(Tensor x, const std::vector<double>& scale, const std::vector<double>& offset) {
  const auto each = [&](const std::vector<double>& values) {
    return values.size() == 1 ? std::vector(channels_of(x), values[0]) : values;
  };
  return make("from_pixels", {x}, Attributes().set("scale", each(scale)).set("offset", each(offset)));
}

}  // namespace tercel
