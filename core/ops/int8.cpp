// Compiled to fuse no multiply-add but by name, since kernels must equal these references to the bit.

#include "core/ops/int8.h"

#include "core/ops/families.h"
#include "core/ops/window.h"

namespace tercel {
namespace {

// The inputs of an op with an ending are its own, then the ending's in their order, of which the last two are optional.
size_t first_of_ending(Tensor op) { return op.is("int8_conv") ? 3 : op.is("int8_rescale") ? 2 : 1; }

std::vector<DType> with_ending(std::vector<DType> own) {
  own.resize(own.size() + 5, DType::f32);
  own.push_back(DType::u8);
  return own;
}

Tensor make_with_ending(const char* name, Inputs inputs, Attributes attributes, const Int8Ending& ending) {
  for (const Tensor part : {ending.multiplier, ending.bias, ending.after_scale, ending.after_zero,
                            ending.residual_scale, ending.residual}) {
    if (part) inputs.push_back(part);
  }
  attributes.set_integer("activation", std::to_underlying(ending.activation)).set_integer("to_bytes", ending.to_bytes);
  return make(name, inputs, attributes);
}

// Files cannot be trusted to hold none of these ops, so their shapes are checked like any other's.
Type ending_type(const Attributes& attributes, const Inputs& inputs, size_t first, const Shape& shape) {
  if (inputs.size() != first + 4 && inputs.size() != first + 6) throw InputError("its ending is incomplete");
  if (shape.size() < 2) throw InputError("it needs a batch axis and a channel axis");
  for (size_t i = first; i < inputs.size(); ++i) {
    const bool per_sample = i == first && first < 3 && inputs[i].size() == shape.front() * shape.back();
    if (!per_sample) expect_shape(inputs[i], i == first + 5 ? shape : Shape{shape.back()}, "a part of the ending");
  }
  return {shape, attributes.integer("to_bytes") ? DType::u8 : DType::f32};
}

void expect_zero(const Inputs& inputs) {
  if (inputs.size() < 2) throw InputError("it needs zero points");
  expect_shape(inputs[1], {channels_of(inputs[0])}, "the zero points");
}

Type conv_type(const Attributes& attributes, const Inputs& inputs) {
  expect_zero(inputs);
  if (inputs.size() < 3) throw InputError("it needs weights");
  return ending_type(attributes, inputs, 3, find_op("conv").infer(attributes, {inputs[0], inputs[2]}).shape);
}

Type sum_type(const Attributes& /*attributes*/, const Inputs& inputs) {
  expect_zero(inputs);
  Shape shape = inputs[0].shape();
  if (shape.size() < 3) throw InputError("it needs a spatial axis");
  std::fill(shape.begin() + 1, shape.end() - 1, 1);
  return {shape};
}

// `sum(i)` gives that of element i.
template <class Call, class Sum>
void finish(const Call& call, const Sum& sum) {
  const Int8Ending ending = Int8Ending::of(call.tensor);
  const size_t first = first_of_ending(call.tensor);
  const int64_t size = call.result.size(), channels = call.tensor.dim(-1);
  const int64_t sharing_a_multiplier = size / (ending.multiplier.size() / channels);
  for (int64_t i = 0; i < size; ++i) {
    const auto factor = [&](size_t index, int64_t row = 0) {
      return static_cast<float>(call.in(first + index)[row * channels + i % channels]);
    };
    float y = std::fma(static_cast<float>(sum(i)), factor(0, i / sharing_a_multiplier), factor(1));
    if (ending.residual) y = std::fma(static_cast<float>(call.template in<uint8_t>(first + 5)[i]), factor(4), y);
    if (ending.activation != Activation::none) y = std::fma(activate(ending.activation, y), factor(2), factor(3));
    if (ending.to_bytes) {
      call.template out<uint8_t>()[i] = static_cast<uint8_t>(y > 0 ? std::rint(std::min(y, 255.0F)) : 0);
    } else {
      call.out()[i] = y;
    }
  }
}

// x - zero, by index.
template <class Call>
auto levels_of(const Call& call) {
  return [x = call.template in<uint8_t>(0), zero = call.in(1)](int64_t i) {
    return x[i] - static_cast<int32_t>(zero[i % zero.size()]);
  };
}

constexpr auto conv_reference = [](const auto& call) {
  const Window window = window_of(call.tensor);
  const int inputs = window.group_inputs();
  finish(call, [&, level = levels_of(call), weights = call.in(2)](int64_t i) {
    const auto pixel = static_cast<int>(i / window.out_channels), out = static_cast<int>(i % window.out_channels);
    int32_t sum = 0;
    for (int tap = 0; tap < window.taps(); ++tap) {
      const int source = window.source(pixel, tap);
      for (int in = 0; source >= 0 && in < inputs; ++in) {
        sum += level(source * window.in_channels + out / window.group_outputs() * inputs + in) *
               static_cast<int32_t>(weights[(out * window.taps() + tap) * inputs + in]);
      }
    }
    return sum;
  });
};

constexpr auto pool_reference = [](const auto& call) {
  const Window window = window_of(call.tensor);
  const int channels = window.in_channels;
  const auto x = call.template in<uint8_t>(0);
  const auto y = call.template out<uint8_t>();
  for (int i = 0; i < std::ssize(y); ++i) {
    for (int tap = 0; tap < window.taps(); ++tap) {
      const int source = window.source(i / channels, tap);
      if (source >= 0) y[i] = std::max(y[i], x[source * channels + i % channels]);
    }
  }
};

constexpr auto concat_reference = [](const auto& call) {
  auto to = call.template out<uint8_t>().begin();
  for (int64_t row = 0; row < call.result.size() / call.tensor.dim(-1); ++row) {
    for (size_t part = 0; part < call.inputs.size(); ++part) {
      const int64_t length = call.tensor.input(part).dim(-1);
      to = std::copy_n(call.template in<uint8_t>(part).begin() + row * length, length, to);
    }
  }
};

constexpr auto sum_reference = [](const auto& call) {
  const int64_t channels = call.tensor.dim(-1), pixels = call.inputs[0].size() / call.result.size();
  const auto level = levels_of(call);
  for (int64_t i = 0; i < call.result.size(); ++i) {
    int64_t sum = 0;
    for (int64_t pixel = 0; pixel < pixels; ++pixel)
      sum += level((i / channels * pixels + pixel) * channels + i % channels);
    call.out()[i] = static_cast<float>(sum);
  }
};

}  // namespace

std::vector<Op> int8_ops() {
  using enum DType;
  return {
      {.name = "int8_conv",
       .inputs = with_ending({u8, f32, f32}),
       .takes_fewer = true,
       .infer = conv_type,
       .reference = conv_reference},
      {.name = "int8_rescale",
       .inputs = with_ending({u8, f32}),
       .takes_fewer = true,
       .infer = [](const Attributes& attributes,
                   const Inputs& x) { return expect_zero(x), ending_type(attributes, x, 2, x[0].shape()); },
       .reference = [](const auto& call) { finish(call, levels_of(call)); }},
      {.name = "int8_quantise",
       .inputs = with_ending({f32}),
       .takes_fewer = true,
       .infer = [](const Attributes& attributes,
                   const Inputs& x) { return ending_type(attributes, x, 1, x[0].shape()); },
       .reference = [](const auto& call) { finish(call, [x = call.in(0)](int64_t i) { return x[i]; }); }},
      {.name = "int8_max_pool",
       .inputs = {u8},
       .infer = [](const Attributes& attributes,
                   const Inputs& x) { return Type{pooled_shape(attributes, x[0].shape()), u8}; },
       .reference = pool_reference},
      {.name = "int8_concat",
       .inputs = std::vector(most_concat_parts, u8),
       .takes_fewer = true,
       .infer =
           [](const Attributes&, const Inputs& x) {
             return Type{find_op("concat").infer(Attributes().set_integer("axis", x[0].rank() - 1), x).shape, u8};
           },
       .reference = concat_reference},
      {.name = "int8_sum", .inputs = {u8, f32}, .infer = sum_type, .reference = sum_reference},
  };
}

Int8Ending Int8Ending::of(Tensor op) {
  const auto part = [&, first = first_of_ending(op)](size_t i) {
    return first + i < op.inputs().size() ? op.input(first + i) : Tensor();
  };
  return {part(0),
          part(1),
          part(2),
          part(3),
          part(4),
          part(5),
          static_cast<Activation>(op.attributes().integer("activation")),
          op.type().dtype == DType::u8};
}

Tensor int8_conv(const ByteTensor& x, Tensor weights, const Attributes& window, const Int8Ending& ending) {
  return make_with_ending("int8_conv", {x.values, x.zero, weights}, window, ending);
}

Tensor int8_rescale(const ByteTensor& x, const Int8Ending& ending) {
  return make_with_ending("int8_rescale", {x.values, x.zero}, {}, ending);
}

Tensor int8_quantise(Tensor x, const Int8Ending& ending) { return make_with_ending("int8_quantise", {x}, {}, ending); }

}  // namespace tercel
