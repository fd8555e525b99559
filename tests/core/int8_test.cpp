#include "core/ops/int8.h"

#include <ranges>

#include "core/cpu/executable.h"
#include "core/cpu/int8/self_check.h"
#include "core/cpu/isa.h"
#include "core/graph/autograd.h"
#include "core/ops/levels.h"
#include "core/ops/ops.h"
#include "tests/support/op_cases.h"
#include "tests/support/support.h"

namespace tercel {
namespace {

using testing::ElementsAre;

// Half of the time they hold only the extremes, which is where a 16-bit sum would overflow.
ByteTensor random_bytes(Sketch& s, const Shape& shape) {
  const Tensor values = s.bytes(shape);
  if (s.random.chance(0.5F)) {
    for (uint8_t& value : s.feeds.at(values.name()).as<uint8_t>()) value = value < 64 ? 0 : 255;
  }
  return {values, round(s.state({shape.back()}, 0, 255))};
}

// `spread` is the usual size of a sum.
Int8Ending random_ending(Sketch& s, const Shape& shape, float spread) {
  const Shape channels{shape.back()};
  Int8Ending ending{.activation = static_cast<Activation>(s.random.integer(0, 3)), .to_bytes = s.random.chance(0.7F)};
  const float reach = ending.activation == Activation::none ? 100 : 4;
  ending.multiplier = s.state(channels, -reach / spread, reach / spread);
  ending.bias = s.state(channels, 0, reach);
  ending.after_scale = s.state(channels, 10, 50);
  ending.after_zero = round(s.state(channels, 0, 40));
  if (s.random.chance(0.4F)) {
    ending.residual_scale = s.state(channels, -reach / 255, reach / 255);
    ending.residual = s.bytes(shape);
  }
  return ending;
}

// Mostly as large as the fast kernels take, and otherwise past that.
Tensor random_levels(Sketch& s, const Shape& shape, const Window& window) {
  const bool fits = s.random.chance(0.8F);
  Array levels(Type{shape});
  const size_t size = levels.size() / shape[0];
  for (int64_t out = 0; out < shape[0]; ++out) {
    const std::span<float> filter = levels.as().subspan(out * size, size);
    const int least = s.random.chance(0.3F) ? 127 : -127, sign = s.random.chance(0.5F) ? 1 : -1;
    for (float& level : filter) level = static_cast<float>(sign * s.random.integer(least, 127));
    const float load = fits ? std::max(sum_load(filter, window), 1.0F) : 1;
    for (float& level : filter) level = std::trunc(level / load);
  }
  return s.graph.state("levels", levels);
}

Shape random_shape(Sketch& s, int axes, int64_t least, int64_t channels) {
  Shape shape{s.random.integer(1, 2)};
  for (int axis = 0; axis < axes; ++axis) shape.push_back(least + s.random.integer(0, axes == 3 ? 2 : 7));
  shape.push_back(channels);
  return shape;
}

Tensor random_conv(Sketch& s, int axes, int groups, int64_t inputs, int64_t outputs) {
  const auto size = static_cast<int>(s.random.integer(1, axes == 3 ? 3 : 5)), dilation = s.random.chance(0.25F) ? 2 : 1;
  const ByteTensor x = random_bytes(s, random_shape(s, axes, (size - 1) * dilation + 1, groups * inputs));
  const WindowOptions options{.stride = static_cast<int>(s.random.integer(1, 2)),
                              .same = s.random.chance(0.7F),
                              .dilation = dilation,
                              .groups = groups};
  Shape filters(axes + 2, size);
  filters.front() = groups * outputs;
  filters.back() = inputs;
  const Attributes attributes = window_attributes(x.values.shape(), Shape(axes, size), options);
  const Window window = slide_window(attributes, x.values.shape(), filters[0]);
  const float spread = 4000 * std::sqrt(static_cast<float>(window.taps() * inputs));
  return int8_conv(x, random_levels(s, filters, window), attributes,
                   random_ending(s, output_shape(window, x.values.shape()), spread));
}

int depthwise_channels(Sketch& s) { return static_cast<int>(s.random.integer(2, 150)); }

const std::vector<OpCase> int8_cases{
    {"conv", [](Sketch& s) { return random_conv(s, 2, 1, 8 * s.random.integer(1, 3), s.random.integer(1, 80)); }},
    {"conv_of_odd_channels",
     [](Sketch& s) { return random_conv(s, 2, 1, s.random.integer(1, 13), s.random.integer(1, 40)); }},
    {"conv_3d", [](Sketch& s) { return random_conv(s, 3, 1, s.random.integer(1, 8), s.random.integer(1, 20)); }},
    {"dense", [](Sketch& s) { return random_conv(s, 0, 1, s.random.integer(1, 900), s.random.integer(1, 200)); }},
    {"grouped", [](Sketch& s) { return random_conv(s, 2, 3, 4 * s.random.integer(1, 2), s.random.integer(2, 20)); }},
    {"depthwise", [](Sketch& s) { return random_conv(s, 2, depthwise_channels(s), 1, 1); }},
    {"depthwise_3d", [](Sketch& s) { return random_conv(s, 3, depthwise_channels(s), 1, 1); }},
    {"rescale",
     [](Sketch& s) {
       const Shape shape = random_shape(s, 2, 1, s.random.integer(1, 150));
       Int8Ending ending = random_ending(s, shape, 100);
       if (s.random.chance(0.5F)) ending.multiplier = ending.multiplier * s.input({shape[0], 1, 1, shape[3]});
       return int8_rescale(random_bytes(s, shape), ending);
     }},
    {"quantise",
     [](Sketch& s) {
       const Shape shape = random_shape(s, 2, 1, s.random.integer(1, 150));
       const float most = s.random.chance(0.2F) ? 1e12F : 1;
       return int8_quantise(s.input(shape, -most, most), random_ending(s, shape, 1));
     }},
    {"max_pool",
     [](Sketch& s) {
       const Tensor x = s.bytes(random_shape(s, 2, 3, s.random.chance(0.2F) ? 1 : s.random.integer(2, 150)));
       return make("int8_max_pool", {x}, window_attributes(x.shape(), {3, 2}, {.stride = 2, .same = true}));
     }},
    {"concat",
     [](Sketch& s) { return make("int8_concat", {s.bytes({2, 3, s.size(30)}), s.bytes({2, 3, s.size(30)})}); }},
    {"sum",
     [](Sketch& s) {
       const ByteTensor x = random_bytes(s, random_shape(s, 2, 16, s.random.integer(1, 150)));
       return make("int8_sum", {x.values, x.zero});
     }},
};

class Int8Table : public testing::TestWithParam<OpCase> {};

TEST_P(Int8Table, KernelsEqualTheReference) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    Sketch s(seed, 1);
    s.graph.output("y", GetParam().build(s));
    const Array expected = evaluate(s.graph, s.feeds, DType::f32).at("y");
    for (const std::string& isa : cpu::supported_isas()) {
      const CompileOptions options{.threads = 1 + static_cast<int>(seed % 3), .isa = isa};
      Program program = compile(s.graph, options, [](const Graph& graph, const CompileOptions& chosen) {
        return cpu::make_executable_for_cache(graph, chosen, chosen.threads == 1 ? 512 << 10 : 2 << 10);
      });
      for (const auto& [name, value] : s.feeds) program.set(name, value);
      program.run();
      ASSERT_TRUE(Array(program.output("y")).bytes() == expected.bytes()) << isa << ", seed " << seed << "\n"
                                                                          << s.graph.dump();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Ops, Int8Table, testing::ValuesIn(int8_cases),
                         [](const auto& info) { return info.param.name; });

TEST(Int8Kernels, TheSelfCheckPassesThemAndFailsABrokenOne) {
  for (const std::string& isa : cpu::supported_isas())
    EXPECT_TRUE(cpu::agrees_with_portable(*cpu::find_isa(isa).int8)) << isa;
  cpu::Int8Kernels broken = cpu::portable_int8_kernels();
  broken.input_shift = 1;
  EXPECT_FALSE(cpu::agrees_with_portable(broken));
}

TEST(Int8Kernels, WeightsThatOutgrowThemLaterStayExact) {
  Graph graph;
  const Tensor levels = from_pixels(graph.input("x", {1, 8}, DType::u8), {1}, {0});
  graph.output("y", conv(levels, weight_levels(graph.parameter("w", Array::filled({8, 8}, 32 * weight_level)))));
  Program program = compile(graph);
  std::ranges::fill(program.input("x").as<uint8_t>(), 255);
  for (const float level : {32, 127, -127, 32}) {
    graph.store()->set("w", Array::filled({8, 8}, level * weight_level));
    EXPECT_EQ(program.profile(1).at(0).kernel, "int8_conv");
    EXPECT_EQ(program.output("y").as()[7], 8 * 255 * level);
  }
}

TEST(Levels, RoundHalvesToEvenAndPassGradientsOnlyWithinTheirRange) {
  Graph graph;
  const Tensor x = graph.input("x", {5, 1}), y = byte_levels(x, graph.constant({1}, {10}));
  graph.output("y", y);
  graph.output("dx", grad(sum(y * 3), {x})[0]);
  Program program = compile(graph, {.mode = Mode::training});
  program.set("x", Array({5, 1}, {-11, -2.5, 1.5, 244.6, 300}));
  program.run();
  const auto listed = [&](const char* name) { return program.output(name).as() | std::ranges::to<std::vector>(); };
  EXPECT_THAT(listed("y"), ElementsAre(-10, -2, 2, 245, 245));
  EXPECT_THAT(listed("dx"), ElementsAre(0, 3, 3, 3, 0));
}

}  // namespace
}  // namespace tercel
