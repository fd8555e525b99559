#include "tests/support/op_cases.h"

#include <limits>

#include "core/graph/autograd.h"
#include "core/ops/levels.h"
#include "core/ops/ops.h"
#include "core/passes/passes.h"

namespace tercel {

Array Sketch::values(const Shape& shape, float low, float high) {
  Array array(Type{shape});
  for (float& value : array.as()) value = random.uniform(low, high);
  return array;
}

Tensor Sketch::input(const Array& value) {
  const std::string name = next_name();
  feeds[name] = value;
  return graph.input(name, value.shape(), value.type().dtype);
}

Tensor Sketch::input(const Shape& shape, float low, float high) {
  return differentiable.emplace_back(input(values(shape, low, high)));
}

Tensor Sketch::bytes(const Shape& shape) {
  Array array(Type{shape, DType::u8});
  for (uint8_t& value : array.as<uint8_t>()) value = random.integer(0, 255);
  return input(array);
}

Tensor Sketch::parameter(const Shape& shape, float low, float high) {
  return differentiable.emplace_back(graph.parameter(next_name(), values(shape, low, high)));
}

Tensor Sketch::state(const Shape& shape, float low, float high) {
  return graph.state(next_name(), values(shape, low, high));
}

namespace {

Shape any_shape(Sketch& s) {
  Shape shape(s.random.integer(1, 4));
  for (int64_t& size : shape) size = s.size(4);
  return shape;
}

Shape broadcastable(Sketch& s, Shape shape) {
  for (int64_t& size : shape) size = s.random.chance(0.4F) ? 1 : size;
  return {shape.begin() + s.random.integer(0, 1), shape.end()};
}

Shape image_shape(Sketch& s, int64_t channels) { return {s.size(2), 3 + s.size(4), 3 + s.size(4), channels}; }

OpCase unary(const char* name, Tensor (*op)(Tensor), float low = -3) {
  return {name, [=](Sketch& s) { return op(s.input(any_shape(s), low, 3)); }};
}

OpCase binary(const char* name, Tensor (*op)(Operand, Operand), float low = -2) {
  return {name, [=](Sketch& s) {
            const Shape shape = any_shape(s);
            const Tensor a = s.input(broadcastable(s, shape), low, 2);
            return op(a, s.input(broadcastable(s, shape), low, 2));
          }};
}

// An input with `axes` spatial axes, and a window that fits it.
struct RandomWindow {
  RandomWindow(Sketch& s, int axes, int64_t channels, bool pool) : input{s.size(3)} {
    options = {.stride = {}, .pad = {}, .same = s.random.chance(0.3F), .dilation = {}};
    for (int axis = 0; axis < axes; ++axis) {
      size.push_back(s.random.integer(1, axes == 3 ? 3 : 4));
      options.stride.values.push_back(s.random.integer(1, 3));
      options.dilation.values.push_back(!pool && s.random.chance(0.3F) ? 2 : 1);
      options.pad.values.push_back(s.random.integer(0, size.back() - (pool ? 1 : 0)));
      options.pad_after.values.push_back(s.random.integer(0, size.back() - (pool ? 1 : 0)));
      input.push_back((size.back() - 1) * options.dilation.values.back() + s.size(axes == 3 ? 2 : 4));
    }
    input.push_back(channels);
  }

  Tensor weight(Sketch& s, int64_t outputs) const {
    Shape shape{outputs};
    shape.insert(shape.end(), size.begin(), size.end());
    shape.push_back(input.back() / options.groups);
    return s.parameter(shape);
  }

  Shape input, size;
  WindowOptions options;
};

// Up to 3 channels for finite differences, and past two AVX-512 panels for the kernels.
int64_t channel_count(Sketch& s) { return s.random.integer(1, s.scale == 1 ? 3 : s.random.chance(0.3F) ? 80 : 20); }

Tensor random_conv(Sketch& s, int axes, int groups) {
  const auto channels = [&] { return groups * (groups == 1 && axes < 3 ? channel_count(s) : s.size(3)); };
  RandomWindow window(s, axes, channels(), false);
  window.options.groups = groups;
  const Tensor x = s.input(window.input);
  return conv(x, window.weight(s, channels()), window.options);
}

Tensor random_pool(Sketch& s, int axes) {
  const RandomWindow window(s, axes, channel_count(s), true);
  return max_pool(s.input(window.input), window.size, window.options);
}

Tensor stem(Sketch& s) {
  const int size = static_cast<int>(s.random.integer(1, s.scale == 1 ? 3 : 7));
  const Shape shape{s.size(2), 6 + s.size(s.scale * 4), 6 + s.size(s.scale * 4), s.random.integer(1, 4)};
  const Tensor x = s.random.chance(0.7F) ? from_pixels(s.bytes(shape), {1 / 255.0}, {-0.4}) : s.input(shape);
  const int64_t channels = channel_count(s);
  const Tensor weight = s.parameter({channels, size, size, shape[3]});
  Tensor y = conv(x, weight, {.stride = static_cast<int>(s.random.integer(1, 2)), .same = true});
  if (s.random.chance(0.8F)) y = y + s.parameter({channels});
  const int pool = static_cast<int>(s.random.integer(2, 3));
  return max_pool(
      y, pool, {.stride = static_cast<int>(s.random.integer(1, 3)), .pad = static_cast<int>(s.random.integer(0, 1))});
}

Tensor stem_of_frames(Sketch& s) {
  const RandomWindow window(s, 3, s.random.integer(1, 2), false);
  const Tensor x = from_pixels(s.bytes(window.input), {1 / 255.0}, {-0.4});
  const Tensor y = conv(x, window.weight(s, s.size(4)), window.options);
  return max_pool(y + s.parameter({y.dim(-1)}), {1, 2, 2}, {.stride = {1, 2, 2}, .same = true});
}

Tensor unpooled_stem(Sketch& s) {
  const RandomWindow window(s, 2, s.random.integer(1, 4), true);
  const Tensor x = from_pixels(s.bytes(window.input), {1 / 255.0}, {-0.4});
  const Tensor y = conv(x, window.weight(s, channel_count(s)), window.options);
  return hard_swish(y + s.parameter({y.dim(-1)}));
}

Tensor normalised(Sketch& s, Tensor x, float typical_gain = 1) {
  const Shape shape{x.dim(-1)};
  const Tensor gain = s.parameter(shape, 0.5F * typical_gain, 1.5F * typical_gain), shift = s.parameter(shape);
  const Tensor mean = s.state(shape, -1, 1), variance = s.state(shape, 0.5, 2);
  return batch_norm(x, gain, shift, mean, variance, {.epsilon = 1e-3});
}

Tensor biased_conv(Sketch& s, Tensor x, int64_t channels, int size, int stride) {
  const float bound = 1.5F / std::sqrt(static_cast<float>(x.dim(-1) * size * size));
  const Tensor y =
      conv(x, s.parameter({channels, size, size, x.dim(-1)}, -bound, bound), {.stride = stride, .same = true});
  return y + s.parameter({channels});
}

Tensor residual_block(Sketch& s) {
  const Tensor x = s.input(image_shape(s, channel_count(s)));
  const int64_t channels = channel_count(s);
  const Tensor first = biased_conv(s, relu(normalised(s, x)), channels, 3, 2);
  const Tensor second = biased_conv(s, relu(normalised(s, first)), channels, 3, 1);
  return relu(second + biased_conv(s, x, channels, 1, 2));
}

// 3x3 with stride 1, and where there are channels and pixels enough, by Winograd's method.
Tensor unstrided_conv(Sketch& s) {
  const bool has_depth = s.random.chance(0.3F);
  RandomWindow window(s, has_depth ? 3 : 2, s.scale * s.scale + s.size(3 * s.scale), false);
  window.input[0] = s.size(has_depth ? 1 : 2);
  for (size_t axis = has_depth ? 1 : 0; axis < window.size.size(); ++axis) {
    window.size[axis] = 3;
    window.options.stride.values[axis] = window.options.dilation.values[axis] = 1;
    window.input[axis + 1] = 3 * s.scale + s.size(2);
  }
  const Tensor x = s.input(window.input);
  const Tensor y = conv(x, window.weight(s, s.scale * s.scale + s.size(has_depth ? 2 : s.scale * s.scale * s.scale)),
                        window.options);
  return s.random.chance(0.3F) ? y : hard_swish(y + s.parameter({y.dim(-1)}) + s.input(y.shape()));
}

Tensor random_depthwise(Sketch& s, int axes) {
  RandomWindow window(s, axes, 1 + channel_count(s), false);
  window.options.groups = static_cast<int>(window.input.back());
  const Tensor x = s.input(window.input);
  const Tensor y = conv(x, window.weight(s, x.dim(-1)), window.options);
  return s.random.chance(0.5F) ? y : relu6(y + s.parameter({x.dim(-1)}));
}

Tensor square_depthwise(Sketch& s) {
  const int size = s.random.chance(0.5F) ? 3 : 5, stride = static_cast<int>(s.random.integer(1, 2));
  const int dilation = stride == 1 ? static_cast<int>(s.random.integer(1, 2)) : 1, least = (size - 1) * dilation;
  const int64_t channels = 1 + channel_count(s);
  const Tensor x = s.input({s.size(2), least + s.size(6), least + s.size(6), channels});
  const Tensor y = conv(x, s.parameter({channels, size, size, 1}),
                        {.stride = stride,
                         .pad = {s.random.integer(0, size), s.random.integer(0, size)},
                         .dilation = dilation,
                         .groups = static_cast<int>(channels)});
  return s.random.chance(0.5F) ? y : relu6(y + s.parameter({channels}) + s.input(y.shape()));
}

// Its weights are assigned, as in training, so they cannot be packed once.
Tensor dense_of_few_rows(Sketch& s) {
  const Tensor x = s.input({s.random.integer(1, 5), s.size(20)}), weight = s.parameter({s.size(30), x.dim(1)});
  s.graph.assign(weight, weight * 0.5);
  return conv(x, weight);
}

// With enough rows for its steps to take turns down one sample.
Tensor tall_separable(Sketch& s) {
  const int channels = static_cast<int>(s.random.integer(2, 5));
  Tensor x = s.input({s.random.integer(1, 3), s.scale * s.random.integer(s.scale * 4, s.scale * 7),
                      s.scale * s.random.integer(s.scale, 7), channels});
  for (int layer = 0; layer < 2; ++layer) {
    const int size = s.random.chance(0.5F) ? 3 : 5, stride = layer == 1 && s.random.chance(0.6F) ? 2 : 1;
    const int dilation = stride == 1 && s.random.chance(0.3F) ? 2 : 1;
    const Tensor wide = biased_conv(s, x, channels, 1, 1);
    const Tensor y = conv(tanh(s.random.chance(0.5F) ? normalised(s, wide) : wide),
                          s.parameter({channels, size, size, 1}, -0.3F, 0.3F),
                          {.stride = stride, .same = true, .dilation = dilation, .groups = channels});
    x = stride == 1 ? x + y : y;
  }
  return x;
}

// MobileNet's block. Gains of 4 reach both of its activations' bends.
Tensor inverted_residual(Sketch& s) {
  const Tensor x = s.input(image_shape(s, s.size(3)));
  const int64_t wide = 1 + channel_count(s);
  const auto activated = [&](Tensor y) {
    const Tensor z = normalised(s, y, 4);
    return s.random.chance(0.5F) ? hard_swish(z) : relu6(z);
  };
  const Tensor expanded = activated(biased_conv(s, x, wide, 1, 1));
  const Tensor mixed = activated(
      conv(expanded, s.parameter({wide, 5, 5, 1}, -0.1F, 0.1F), {.same = true, .groups = static_cast<int>(wide)}));
  return x + biased_conv(s, mixed * hard_sigmoid(mean(mixed, {1, 2})), x.dim(-1), 1, 1);
}

// In inference it is one step, whichever of its 1x1 convolutions it has, and a gate goes into the weights.
Tensor separable_block(Sketch& s) {
  const auto pick = [&](int low, int high) { return s.random.integer(low, high); };
  const bool expands = s.random.chance(0.7F);
  const int64_t wide = 1 + channel_count(s), stride = pick(1, 2), dilation = stride == 1 ? pick(1, 3) : 1;
  const Tensor x = s.input({pick(1, 2), 2 + s.size(5), 2 + s.size(8), expands ? s.size(4) : wide});
  const Tensor expanded = expands ? relu6(biased_conv(s, x, wide, 1, 1)) : x;
  const Tensor taps = s.parameter({wide, pick(1, 5), 1 + 2 * pick(1, 2), 1}, -0.3F, 0.3F);
  const WindowOptions options{.stride = {pick(1, 2), stride},
                              .same = true,
                              .dilation = {pick(1, 2), dilation},
                              .groups = static_cast<int>(wide)};
  Tensor mixed = hard_swish(conv(expanded, taps, options) + s.parameter({wide}));
  if (s.random.chance(0.4F)) mixed = mixed * sigmoid(mean(mixed, {1, 2}));
  const Tensor y = biased_conv(s, mixed, s.size(8), 1, 1);
  return s.random.chance(0.5F) ? y : y + s.input(y.shape());
}

// So small that in inference it takes Winograd's smaller squares, which also serve each phase of a dilation.
Tensor conv_of_small_map(Sketch& s) {
  const int dilation = static_cast<int>(s.random.integer(1, s.scale == 1 ? 1 : 2));
  const auto side = [&] { return dilation * s.random.integer(5, 9) - s.random.integer(0, 1); };
  const Tensor x = s.input({1, side(), side(), s.scale == 1 ? 2 : s.random.integer(24, 40)});
  const Tensor weight = s.parameter({s.scale == 1 ? 2 : s.random.integer(60, 72), 3, 3, x.dim(-1)}, -0.2F, 0.2F);
  return conv(x, weight, {.pad = dilation, .dilation = dilation}) + s.parameter({weight.dim(0)});
}

// Branches that are enlarged before they are classified, and then added or joined.
Tensor enlarged_branches(Sketch& s) {
  const Tensor small = s.input({s.size(2), s.size(2), s.size(2), s.size(4)});
  const Tensor large = s.input({small.dim(0), small.dim(1) + s.size(3), small.dim(2) + s.size(3), s.size(4)});
  const auto enlarged = [&](Tensor x) {
    return resize_like(x, large, {.grid = static_cast<ResizeOptions::Grid>(s.random.integer(0, 1))});
  };
  const int64_t classes = s.size(4);
  const Tensor first = biased_conv(s, enlarged(small), classes, 1, 1);
  const Tensor second = biased_conv(s, enlarged(tanh(small)), classes, 1, 1);
  const Tensor joined = concat({large, enlarged(mean(small, {1, 2})), tanh(large)});
  return first + second + biased_conv(s, joined, classes, 1, 1);
}

Tensor random_concat(Sketch& s) {
  Shape shape = any_shape(s);
  const auto axis = static_cast<int>(s.random.integer(0, std::ssize(shape) - 1));
  std::vector<Tensor> parts(s.random.integer(2, s.random.chance(0.3F) ? 12 : 3));
  for (Tensor& part : parts) {
    shape[axis] = s.size(3);
    part = s.input(shape);
  }
  parts.push_back(parts[0]);
  return concat(parts, axis);
}

Tensor random_resize(Sketch& s, int64_t channels) {
  const Tensor x = s.input({s.size(2), s.size(4), s.size(4), channels}, -6, 6);
  const ResizeOptions options{s.random.chance(0.3F), static_cast<ResizeOptions::Grid>(s.random.integer(0, 2))};
  const int64_t height = s.size(7), width = s.size(7);
  return s.random.chance(0.5F) ? resize(x, height, width, options)
                               : resize_like(x, s.input({1, height, width, 1}), options);
}

// Layers drawn at random, each reading any earlier one, so that fusions meet values with several readers.
Tensor random_graph(Sketch& s) {
  const int64_t channels = s.size(3);
  std::vector<Tensor> pool{s.input(image_shape(s, channels))};
  const auto earlier = [&] {
    return s.random.chance(0.6F) ? pool.back() : pool[s.random.integer(0, std::ssize(pool) - 1)];
  };
  for (int layer = 0; layer < 10; ++layer) {
    const Tensor x = earlier();
    switch (s.random.integer(0, 9)) {
      case 0: pool.push_back(relu(x + 0.01)); break;
      case 1: pool.push_back(normalised(s, x)); break;
      case 2: pool.push_back(x + earlier()); break;
      case 3: pool.push_back(x * sigmoid(mean(earlier(), {1, 2}))); break;
      case 4: pool.push_back(tanh(x * s.parameter({channels}))); break;
      case 5: pool.push_back(dropout(x, 0.25)); break;
      case 6: pool.push_back(hard_swish(x)); break;
      default: pool.push_back(biased_conv(s, x, channels, s.random.chance(0.5F) ? 1 : 3, 1));
    }
  }
  return pool.back() + earlier();
}

Tensor long_formula(Sketch& s) {
  const Shape shape = any_shape(s);
  Tensor y = s.input(shape);
  for (int i = 0; i < 20; ++i) y = tanh(y * (0.9 + 0.01 * i)) + s.input(broadcastable(s, shape));
  return y;
}

Tensor labels_for(Sketch& s, int64_t rows, int64_t classes) {
  Array labels(Type{{rows, 1}});
  for (float& label : labels.as())
    label = s.random.chance(0.1F) ? std::numeric_limits<float>::quiet_NaN() : s.random.integer(-1, classes);
  return s.input(labels);
}

Tensor resized_cross_entropy(Sketch& s) {
  const Tensor logits = random_resize(s, 1 + s.size(4));
  const Tensor labels = labels_for(s, logits.size() / logits.dim(3), logits.dim(3));
  return softmax_cross_entropy(logits, reshape(labels, {logits.dim(0), logits.dim(1), logits.dim(2), 1}));
}

std::vector<int64_t> some_axes(Sketch& s, int rank) {
  std::vector<int64_t> axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (s.random.chance(0.6F)) axes.push_back(axis);
  }
  return axes;
}

std::vector<OpCase> make_cases() {
  return {
      unary("identity", identity),
      unary("relu", relu),
      {"relu6", [](Sketch& s) { return relu6(s.input(any_shape(s), -4, 10)); }},
      {"hard_sigmoid", [](Sketch& s) { return hard_sigmoid(s.input(any_shape(s), -5, 5)); }},
      {"hard_swish", [](Sketch& s) { return hard_swish(s.input(any_shape(s), -5, 5)); }},
      unary("sigmoid", sigmoid),
      unary("tanh", tanh),
      unary("softplus", softplus),
      unary("exp", exp),
      unary("log", log, 0.2F),
      unary("sqrt", sqrt, 0.2F),
      unary("erf", erf),
      // Of state, since a gradient that passes straight through is no derivative.
      {"levels",
       [](Sketch& s) {
         const Shape shape{s.size(4), s.size(6)};
         const Tensor bytes = byte_levels(s.state(shape, -300, 300), round(s.state({shape[1]}, 0, 255)));
         return (bytes + weight_levels(s.state(shape, -0.2, 0.2))) * s.input(shape) * 0.01;
       }},
      {"round",
       [](Sketch& s) {
         const Tensor x = s.input(any_shape(s), -4, 4);
         return round(x) * x;
       }},
      unary("softmax", softmax),
      unary("arg_max", arg_max),
      binary("power", power, 0.5F),
      binary("add", operator+),
      binary("subtract", operator-),
      binary("multiply", operator*),
      binary("divide", operator/, 0.5F),
      binary("minimum", minimum),
      binary("maximum", maximum),
      binary("less", less),
      binary("equal", equal),
      binary("gate", gate),
      {"long_formula", long_formula},
      {"flatten", [](Sketch& s) { return flatten(s.input(any_shape(s))); }},
      {"broadcast",
       [](Sketch& s) {
         const Shape shape = any_shape(s);
         return broadcast(s.input(broadcastable(s, shape)), shape);
       }},
      {"sum",
       [](Sketch& s) {
         const Tensor x = s.input(any_shape(s));
         return sum(x, some_axes(s, x.rank()));
       }},
      {"mean",
       [](Sketch& s) {
         const Tensor x = s.input(any_shape(s));
         return mean(x, some_axes(s, x.rank()));
       }},
      {"long_sum",
       [](Sketch& s) {
         const int64_t rows = s.size(s.scale * s.scale * s.scale * 100);
         return sum(s.input({rows, channel_count(s)}, 0), {0});
       }},
      {"slice",
       [](Sketch& s) {
         const Tensor x = s.input(any_shape(s));
         const auto axis = static_cast<int>(s.random.integer(0, x.rank() - 1));
         const int64_t begin = s.random.integer(0, x.dim(axis) - 1);
         return slice(x, axis, begin, s.random.integer(begin + 1, x.dim(axis)));
       }},
      {"pad",
       [](Sketch& s) {
         const Tensor x = s.input(any_shape(s));
         return pad(x, static_cast<int>(s.random.integer(0, x.rank() - 1)), 1, 2);
       }},
      {"concat", random_concat},
      {"transpose",
       [](Sketch& s) {
         const Tensor x = s.input({1 + s.size(3), s.size(3), 1 + s.size(3), 1 + s.size(3)});
         std::vector<int64_t> order{0, 1, 2, 3};
         s.random.shuffle(order);
         return transpose(x, order);
       }},
      {"transposed_conv",
       [](Sketch& s) {
         const Tensor forward = random_conv(s, 2, static_cast<int>(s.random.integer(1, 2)));
         return make("conv_input_grad", {tanh(forward), forward.input(1)},
                     Attributes(forward.attributes()).set("shape", forward.input(0).shape()));
       }},
      {"from_pixels",
       [](Sketch& s) {
         const Tensor x = from_pixels(s.bytes(image_shape(s, 3)), {0.01, 0.02, 0.03}, {-1, 0, 1});
         return x * s.parameter({3});
       }},
      {"dense", [](Sketch& s) { return random_conv(s, 0, 1); }},
      {"narrow_dense",
       [](Sketch& s) {
         const Tensor x = s.input({s.size(4), s.size(s.scale * 40)});
         const Tensor weight = s.parameter({s.random.integer(1, 4), x.dim(1)});
         return relu(conv(x, weight) + s.parameter({weight.dim(0)}));
       }},
      {"conv_1d", [](Sketch& s) { return random_conv(s, 1, 1); }},
      {"conv_2d", [](Sketch& s) { return random_conv(s, 2, 1); }},
      {"conv_3d", [](Sketch& s) { return random_conv(s, 3, 1); }},
      {"conv_unstrided", unstrided_conv},
      {"conv_grouped", [](Sketch& s) { return random_conv(s, 2, static_cast<int>(s.random.integer(2, 4))); }},
      {"depthwise_2d", [](Sketch& s) { return random_depthwise(s, 2); }},
      {"depthwise_3d", [](Sketch& s) { return random_depthwise(s, 3); }},
      {"depthwise_squares", square_depthwise},
      {"dense_of_few_rows", dense_of_few_rows},
      {"inverted_residual", inverted_residual},
      {"separable_block", separable_block},
      {"conv_of_small_map", conv_of_small_map},
      {"enlarged_branches", enlarged_branches},
      {"resized_arg_max", [](Sketch& s) { return arg_max(random_resize(s, 1 + s.size(3))); }},
      {"tall_separable", tall_separable},
      {"average_pool",
       [](Sketch& s) {
         const RandomWindow window(s, static_cast<int>(s.random.integer(1, 3)), s.size(4), true);
         return average_pool(s.input(window.input), window.size, window.options, s.random.chance(0.5F));
       }},
      {"response_norm",
       [](Sketch& s) {
         const Tensor x = s.input(image_shape(s, 1 + channel_count(s)));
         return response_norm(x,
                              {static_cast<int>(s.random.integer(0, 5)), 1, 0.3, s.random.chance(0.5F) ? 0.75 : 0.6});
       }},
      {"resize", [](Sketch& s) { return random_resize(s, channel_count(s)); }},
      {"resized_cross_entropy", resized_cross_entropy},
      {"mean_resized_cross_entropy", [](Sketch& s) { return mean(resized_cross_entropy(s)); }},

      {"two_resized_cross_entropies",
       [](Sketch& s) {
         const Tensor first = mean(resized_cross_entropy(s));
         return first * mean(resized_cross_entropy(s));
       }},
      {"max_pool_2d", [](Sketch& s) { return random_pool(s, 2); }},
      {"max_pool_3d", [](Sketch& s) { return random_pool(s, 3); }},
      {"stem", stem},
      {"stem_of_frames", stem_of_frames},
      {"unpooled_stem", unpooled_stem},
      {"batch_norm", [](Sketch& s) { return normalised(s, s.input(image_shape(s, channel_count(s)), 2, 4)); }},
      {"residual_block", residual_block},
      {"dropout", [](Sketch& s) { return dropout(s.input(any_shape(s)), 0.3); }},
      {"if_training",
       [](Sketch& s) {
         const Tensor x = s.input(any_shape(s));
         return if_training(tanh(x), square(x));
       }},
      {"softmax_cross_entropy",
       [](Sketch& s) {
         const int64_t rows = s.size(5), classes = 1 + s.size(4);
         const Tensor logits = s.input({rows, classes}, -4, 4);
         return softmax_cross_entropy(logits, labels_for(s, rows, classes));
       }},
      {"descending_rank",
       [](Sketch& s) {
         const Tensor x = relu(s.input({s.size(20), 1}));
         return descending_rank(x) * x;
       }},
      {"random_graph", random_graph},
  };
}

}  // namespace

const std::vector<OpCase>& op_cases() {
  static const std::vector<OpCase> cases = make_cases();
  return cases;
}

Sketch sketch_case(const OpCase& op_case, uint64_t seed, int scale, bool gradients) {
  Sketch sketch(Random(seed).fork(op_case.name).bits(), scale);
  const Tensor y = op_case.build(sketch);
  const Tensor loss = sum(y * sketch.input(y.shape()));
  sketch.differentiable.pop_back();
  sketch.graph.output("y", y);
  if (!gradients) return sketch;
  sketch.graph.output("loss", loss);
  const std::vector<Tensor> found = grad(loss, sketch.differentiable);
  for (size_t i = 0; i < found.size(); ++i) sketch.graph.output("d_" + sketch.differentiable[i].name(), found[i]);
  return sketch;
}

double relative_error(const Array& a, const Array& b, double floor) {
  const Array wide_a = a.with_precision(DType::f64), wide_b = b.with_precision(DType::f64);
  const std::span x = wide_a.as<double>(), y = wide_b.as<double>();
  double difference = 0;
  double norm = 0;
  for (size_t i = 0; i < y.size(); ++i) {
    difference += (x[i] - y[i]) * (x[i] - y[i]);
    norm += y[i] * y[i];
  }
  const double error = std::sqrt(difference / std::max(norm, floor * floor * static_cast<double>(y.size())));
  return std::isnan(error) || a.shape() != b.shape() ? std::numeric_limits<double>::infinity() : error;
}

Mismatch compare_with_reference(const Sketch& sketch, const CompileOptions& options, MakeExecutable back_end) {
  Values feeds = sketch.feeds;
  feeds[random_key_input] = Array(Type{{3}, DType::i32});
  const Values expected = evaluate(lower(bind_shapes(sketch.graph, options.batch), options.mode), feeds);

  Store& store = *sketch.graph.store();
  const Values before = store.arrays();
  Program program = compile(sketch.graph, options, back_end);
  // Twice, so that the second run finds the arena dirty.
  for (int run = 0; run < 2; ++run) {
    for (const auto& [name, value] : before) store.set(name, value);
    for (const auto& [name, value] : sketch.feeds) program.set(name, value);
    program.set_random_key(0, 0);
    program.run();
  }
  Mismatch worst;
  for (const auto& [name, value] : expected) {
    // The loss is a sum of terms that cancel, and y has been compared already.
    if (name == "loss") continue;
    // The floor is for gradients that are zero but for rounding, such as that of a bias before a normalisation.
    const double error = relative_error(store.has(name) ? store.get(name) : Array(program.output(name)), value, 1);
    if (error > worst.error) worst = {error, name};
  }
  for (const auto& [name, value] : before) store.set(name, value);
  return worst;
}

}  // namespace tercel
