#include <atomic>
#include <cstring>
#include <ctime>
#include <thread>

#include "core/cpu/isa.h"
#include "core/graph/autograd.h"
#include "core/ops/ops.h"
#include "tests/support/op_cases.h"
#include "tests/support/support.h"

namespace {

std::atomic<long> allocations = 0;

}  // namespace

// The sanitizers bring their own.
#ifndef __SANITIZE_ADDRESS__
void* operator new(size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
#endif

namespace tercel {
namespace {

using testing::ElementsAre;

std::vector<std::string> kernels_of(Program& program) {
  std::vector<std::string> kernels;
  for (const StepTime& step : program.profile(1)) kernels.push_back(step.kernel);
  return kernels;
}

std::vector<float> listed(std::span<const float> values) { return {values.begin(), values.end()}; }

Sketch named_case(const std::string& name, uint64_t seed) {
  return sketch_case(*std::ranges::find(op_cases(), name, &OpCase::name), seed, 3, true);
}

Tensor conv_and_norm(Sketch& s, Tensor x) {
  const Shape channels{x.dim(-1)};
  const Tensor y = conv(x, s.parameter({channels[0], 3, 3, channels[0]}), {.pad = 1}) + s.parameter(channels);
  return batch_norm(y, s.parameter(channels), s.parameter(channels), s.state(channels, -1, 1), s.state(channels, 1, 2));
}

TEST(Program, BiasNormalisationResidualAndActivationFoldIntoOneKernel) {
  Sketch s(1, 1);
  const Tensor x = s.input({2, 9, 9, 6});
  s.graph.output("y", relu(conv_and_norm(s, x) + x));
  Program fused = compile(s.graph);
  EXPECT_THAT(kernels_of(fused), ElementsAre("conv"));
  Program plain = compile(s.graph, {.fuse = false});
  EXPECT_GT(kernels_of(plain).size(), 4);
  EXPECT_LT(compare_with_reference(s, {}).error, 1e-5);
}

TEST(Program, AnInvertedResidualIsOneKernel) {
  Sketch s(1, 1);
  const Tensor x = s.input({1, 40, 30, 8});
  const Tensor wide = relu6(conv(x, s.parameter({40, 1, 1, 8})));
  const Tensor mixed = relu6(conv(wide, s.parameter({40, 3, 3, 1}), {.same = true, .groups = 40}));
  s.graph.output("y", conv(mixed, s.parameter({8, 1, 1, 40})) + x);
  for (const int threads : {1, 2}) {
    Program program = compile(s.graph, {.threads = threads});
    EXPECT_THAT(kernels_of(program), ElementsAre("conv+depthwise+conv"));
    EXPECT_LT(compare_with_reference(s, {.threads = threads}).error, 1e-5);
  }
}

TEST(Program, ClassifiersGoBeforeEnlargingAndTheLargeLogitsAreNeverStored) {
  Sketch s(1, 1);
  const auto branch = [&] {
    return conv(resize(s.input({1, 9, 9, 16}), 65, 65), s.parameter({5, 1, 1, 16})) + s.parameter({5});
  };
  s.graph.output("mask", arg_max(branch() + branch()));
  Program program = compile(s.graph);
  EXPECT_THAT(kernels_of(program), ElementsAre("conv", "conv", "resized_arg_max"));
  EXPECT_EQ(compare_with_reference(s, {}).error, 0);
}

TEST(Program, AnIntermediateValueCanBeAnOutput) {
  Sketch s(1, 1);
  const Tensor x = s.input({1, 5, 5, 4});
  const Tensor inner = conv_and_norm(s, x);
  s.graph.output("convolved", inner.input(0).input(0));
  s.graph.output("inner", inner);
  s.graph.output("x", x);
  s.graph.output("y", relu(inner + x));
  EXPECT_LT(compare_with_reference(s, {}).error, 1e-5);
}

// One kernel writes the losses and their gradient, so what weights the losses cannot share a pass with what feeds it.
TEST(Program, ALossAndItsGradientMayShareTheirWeights) {
  for (int sums = 0; sums < 4; ++sums) {
    Sketch s(1, 1);
    const Tensor logits = s.input({2, 3, 3, 4}), labels = less(s.input({2, 6, 6, 1}), s.input({2, 6, 6, 1}));
    Tensor loss = softmax_cross_entropy(resize(logits, 6, 6), labels) * tanh(s.input({2, 6, 6, 1}));
    for (int axis = 0; axis < sums; ++axis) loss = sum(loss, {axis}) * 0.5;
    s.graph.output("loss", sum(loss));
    s.graph.output("gradient", grad(sum(loss), {logits})[0]);
    EXPECT_LT(compare_with_reference(s, {}).error, 1e-5) << sums;
  }
}

TEST(Program, PassesOnMatchPassesOff) {
  for (uint64_t seed = 100; seed < 160; ++seed) {
    const Sketch s = named_case("random_graph", seed);
    const Mode mode = seed % 2 ? Mode::training : Mode::inference;
    Program on = compile(s.graph, {.mode = mode});
    Program off = compile(s.graph, {.mode = mode, .fuse = false});
    for (Program* program : {&on, &off}) {
      for (const auto& [name, value] : s.feeds) program->set(name, value);
      program->run();
    }
    for (const auto& [name, tensor] : s.graph.outputs()) {
      EXPECT_LT(relative_error(Array(on.output(name)), Array(off.output(name)), 1), 1e-4)
          << "seed " << seed << ", " << name;
    }
  }
}

// Large enough to be cut into bands and blocks, and shared between workers by sample, by band and by channel.
TEST(Program, LargeConvolutionsMatchTheReference) {
  const std::vector<std::pair<Shape, int64_t>> cases{
      {{1, 120, 90, 8}, 9}, {{13, 5, 8, 40}, 24}, {{1, 4, 4, 64}, 128}, {{3, 150, 200, 5}, 7}, {{40, 12, 12, 6}, 6}};
  for (const auto& [shape, channels] : cases) {
    const OpCase wide{"wide", [&, shape = shape, channels = channels](Sketch& s) {
                        const Tensor x = s.input(shape);
                        return conv(x, s.parameter({channels, 3, 3, shape[3]}), {.stride = {1, 2}, .pad = 1});
                      }};
    const Sketch s = sketch_case(wide, 0, 1, true);
    for (const int threads : {1, 4})
      EXPECT_LT(compare_with_reference(s, {.threads = threads}).error, 1e-4) << to_string(shape);
  }
}

// These have three taps in each phase of the stride, and rows long enough to be cut.
TEST(Program, StemsByWinogradMatchTheReference) {
  const std::vector<std::pair<Shape, int>> cases{{{27, 3, 3, 3}, 1}, {{27, 5, 5, 3}, 2},   {{36, 5, 5, 1}, 2},
                                                 {{6, 6, 6, 2}, 2},  {{20, 11, 11, 3}, 4}, {{8, 3, 3, 3, 1}, 1}};
  for (const auto& [filter, stride] : cases) {
    Sketch s(1, 1);
    const bool has_depth = filter.size() == 5;
    const Tensor bytes = s.bytes(has_depth ? Shape{2, 3, 11, 150, 1} : Shape{2, 23, 150, filter.back()});
    const Tensor y =
        conv(from_pixels(bytes, {1 / 255.0}, {-0.4}), s.parameter(filter), {.stride = stride, .same = true});
    const PerAxis size = has_depth ? PerAxis{1, 2, 2} : 3, step = has_depth ? size : 2;
    s.graph.output("y", max_pool(y + s.parameter({filter[0]}), size, {.stride = step, .same = true}));
    for (const std::string& isa : cpu::supported_isas())
      EXPECT_LT(compare_with_reference(s, {.threads = 3, .isa = isa}).error, 1e-5) << isa << to_string(filter);
  }
}

TEST(Program, VarianceSurvivesALargeMean) {
  Sketch s(1, 1);
  s.graph.output("y", slice(make("moments", {s.input({4000, 3}, 1000, 1001)}), 0, 1, 2) * 12);
  EXPECT_LT(compare_with_reference(s, {}).error, 1e-4);
}

TEST(Program, FoldedWeightsFollowTheStore) {
  Graph graph;
  const Tensor weight = graph.parameter("w", Array({1, 2}, {1, 2}));
  graph.output("y", conv(graph.input("x", {1, 2}), weight * 10));
  Graph doubling(graph.store());
  const Tensor same_weight = doubling.parameter("w", Array(weight.type()));
  doubling.assign(same_weight, same_weight * 2);

  Program program = compile(graph);
  program.set("x", Array({1, 2}, {1, 1}));
  const auto result = [&] { return program.run(), program.output("y").as()[0]; };
  EXPECT_EQ(result(), 30);
  compile(doubling).run();
  EXPECT_EQ(result(), 60);
  graph.store()->set("w", Array({1, 2}, {0, 1}));
  EXPECT_EQ(result(), 10);
}

TEST(Program, AssignmentsTakeEffectTogetherAtTheEnd) {
  Graph graph;
  const Tensor a = graph.state("a", Array({2}, {1, 2}));
  const Tensor b = graph.state("b", Array({2}, {3, 4}));
  const Tensor c = graph.state("c", Array({2}, {5, 6}));
  graph.assign(a, b);
  graph.assign(b, a);
  graph.assign(c, c + slice(c, 0, 0, 1) + a);
  graph.output("before", c);
  Program program = compile(graph);
  program.run();
  EXPECT_THAT(listed(graph.store()->get("a").as()), ElementsAre(3, 4));
  EXPECT_THAT(listed(graph.store()->get("b").as()), ElementsAre(1, 2));
  EXPECT_THAT(listed(graph.store()->get("c").as()), ElementsAre(11, 13));
  EXPECT_THAT(listed(program.output("before").as()), ElementsAre(5, 6));
}

TEST(Program, ASharedNormalisationTakesEveryUpdate) {
  Graph graph;
  const Tensor one = graph.constant({1}, {1});
  const Tensor mean = graph.state("mean", Array({1}, {0})), variance = graph.state("variance", Array({1}, {1}));
  const auto normalised = [&](double value) {
    return batch_norm(graph.constant({2, 1}, {value, value}), one, one, mean, variance, {.momentum = 0.5});
  };
  const Tensor first = normalised(8);
  graph.output("y", first + normalised(2));
  compile(graph, {.mode = Mode::training}).run();
  EXPECT_EQ(graph.store()->get("mean").as()[0], 3);
}

TEST(Program, AnErrorInAnOpOfYourOwnReachesTheCaller) {
  register_op({.name = "custom_failure",
               .inputs = {DType::f32},
               .infer = [](const Attributes&, const std::vector<Tensor>& inputs) { return inputs[0].type(); },
               .reference = [](const auto&) { throw InputError("no good"); }});
  Graph graph;
  graph.output("y", make("custom_failure", {relu(graph.input("x", {1 << 20}))}));
  EXPECT_THAT([&] { compile(graph, {.threads = 2}).run(); }, RefusedWith("no good"));
}

TEST(Program, InferenceGivesTheSameBitsInAnyBatchOnAnyThreads) {
  Sketch s(1, 1);
  const Tensor x = s.graph.input("x", {any_batch, 40, 40, 16});
  const Tensor wide = relu(conv(x, s.parameter({96, 3, 3, 16}), {.same = true}));
  const Tensor mixed = conv(wide, s.parameter({96, 3, 3, 1}), {.same = true, .groups = 96});
  const Tensor small = conv(mixed * mean(mixed, {1, 2}), s.parameter({32, 1, 1, 96}));
  // On so few rows, one worker projects within the block, and several share its channels.
  const Tensor expanded = relu(conv(max_pool(small, 6, {.stride = 6}), s.parameter({192, 1, 1, 32})));
  const Tensor blurred = conv(expanded, s.parameter({192, 5, 5, 1}), {.same = true, .groups = 192});
  s.graph.output("y", conv(conv(blurred, s.parameter({64, 1, 1, 192})), s.parameter({96, 3, 3, 64}), {.same = true}));
  const auto first_sample = [&](int64_t batch, int threads) {
    Program program = compile(s.graph, {.batch = batch, .threads = threads});
    Random random(0);
    for (float& value : program.input("x").as()) value = random.uniform();
    program.run();
    const std::span y = program.output("y").as();
    return std::vector(y.begin(), y.begin() + std::ssize(y) / batch);
  };
  const std::vector<float> alone = first_sample(1, 1);
  EXPECT_EQ(first_sample(1, 3), alone);
  EXPECT_EQ(first_sample(4, 2), alone);
}

TEST(Program, TheArenaIsReused) {
  Sketch s(1, 1);
  Tensor x = s.input({1, 256, 256, 8});
  for (int layer = 0; layer < 20; ++layer) x = relu(conv(x, s.parameter({8, 1, 1, 8})));
  s.graph.output("y", x);
  EXPECT_LT(compile(s.graph).arena_bytes(), 3.5 * x.type().bytes());
}

TEST(Program, DropoutDependsOnSeedAndStepAlone) {
  Graph graph;
  graph.output("y", dropout(broadcast(graph.constant(3), {4, 5000}), 0.25));
  Program program = compile(graph, {.mode = Mode::training});
  const auto draw = [&] { return program.run(), listed(program.output("y").as()); };
  program.set_random_key(7, 0);
  const std::vector<float> first = draw(), second = draw();
  EXPECT_NEAR(std::ranges::count(first, 0), 5000, 250);
  EXPECT_EQ(std::ranges::count(first, 0) + std::ranges::count(first, 4), 20000);
  EXPECT_NE(first, second);
  program.set_random_key(7, 1);
  EXPECT_EQ(draw(), second);
  program.set_random_key(8, 1);
  EXPECT_NE(draw(), second);
}

TEST(Program, RunningAllocatesNothing) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "allocations are not counted under the sanitizers";
#endif
  for (const char* name : {"stem", "residual_block", "random_graph"}) {
    const long at_start = allocations;
    Program program = compile(named_case(name, 2).graph, {.mode = Mode::training, .threads = 2});
    const long compiled = allocations;
    program.run();
    EXPECT_GT(compiled, at_start);
    EXPECT_EQ(allocations, compiled) << name;
  }
}

TEST(Program, ThreadsSleepBetweenRuns) {
  Graph graph;
  graph.output("y", relu(graph.input("x", {1 << 18})));
  Program program = compile(graph, {.threads = 2});
  program.run();
  const std::clock_t start = std::clock();
  for (int frame = 0; frame < 10; ++frame) {
    program.run();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  const std::clock_t paced = std::clock() - start;
  for (int frame = 0; frame < 10; ++frame) program.run();
  const std::clock_t unpaced = std::clock() - start - paced;
  EXPECT_LT(paced, 2 * unpaced + CLOCKS_PER_SEC / 50);
}

TEST(Program, AnOpOfYourOwnRunsItsReference) {
  register_op({.name = "custom_cube",
               .inputs = {DType::f32},
               .infer = [](const Attributes&, const std::vector<Tensor>& inputs) { return inputs[0].type(); },
               .gradient = [](Tensor y, Tensor dy, int) { return dy * 3 * square(y.input(0)); },
               .reference =
                   [](const auto& call) {
                     std::ranges::transform(call.in(0), call.out().begin(), [](auto x) { return x * x * x; });
                   }});
  Graph graph;
  const Tensor x = graph.input("x", {2});
  const Tensor y = make("custom_cube", {x});
  graph.output("y", y);
  graph.output("dx", grad(sum(y), {x})[0]);
  Program program = compile(graph);
  program.set("x", Array({2}, {2, -1}));
  program.run();
  EXPECT_THAT(listed(program.output("y").as()), ElementsAre(8, -1));
  EXPECT_THAT(listed(program.output("dx").as()), ElementsAre(12, 3));
  EXPECT_THAT([&] { program.set("x", Array({3}, {1, 2, 3})); }, RefusedWith("'x' must be F32[2], not F32[3]"));
}

}  // namespace
}  // namespace tercel
