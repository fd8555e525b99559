#include "core/ops/levels.h"
#include "core/ops/ops.h"
#include "tests/support/op_cases.h"
#include "tests/support/support.h"
#include "train/experiment.h"
#include "train/int8/filters.h"
#include "train/int8/search.h"

namespace tercel::int8 {
namespace {

using testing::Contains;
using testing::Each;

// Smooth, as pictures are.
void paint(size_t index, std::span<uint8_t> pixels) {
  Random random(index);
  const float base = random.uniform(60, 190), rate = random.uniform(0.01F, 0.3F);
  for (size_t i = 0; i < pixels.size(); ++i)
    pixels[i] = static_cast<uint8_t>(base + 40 * std::sin(rate * static_cast<float>(i)) + random.uniform(-20, 20));
}

Samples samples_for(const Graph& graph, int threads = 1) {
  return {32, graph.find_input(image_input).shape(), paint, threads};
}

Graph quantised(const Graph& graph, int threads = 1) {
  const Quantiser quantiser(graph, samples_for(graph, threads));
  return quantiser.quantise(quantiser.layers());
}

// On a picture that calibration has not seen.
Array output_of(const Graph& graph, const CompileOptions& options = {}) {
  Program program = compile(graph, options);
  paint(100, program.input(image_input).as<uint8_t>());
  program.run();
  return Array(program.output(graph.outputs().front().name));
}

std::vector<std::string> kernels_of(const Graph& graph) {
  std::vector<std::string> kernels;
  for (const StepTime& step : compile(graph).profile(1)) kernels.push_back(step.kernel);
  return kernels;
}

struct Builder {
  Sketch s{1, 1};
  Tensor image = from_pixels(s.graph.input(image_input, {any_batch, 16, 20, 3}, DType::u8), {0.017}, {-2.1});

  Tensor layer(Tensor x, int64_t channels, int64_t size, int groups = 1) {
    const int64_t inputs = x.dim(-1) / groups;
    const float bound = std::sqrt(4.0F / static_cast<float>(inputs * size * size));
    return conv(x, s.parameter({channels, size, size, inputs}, -bound, bound), {.same = true, .groups = groups}) +
           s.parameter({channels}, -0.2F, 0.5F);
  }
  Tensor norm(Tensor x) {
    const Shape channels{x.dim(-1)};
    return batch_norm(x, s.parameter(channels, -2, 2), s.parameter(channels), s.state(channels, -1, 1),
                      s.state(channels, 1, 2));
  }
  Graph finish(Tensor y) {
    s.graph.output("y", y);
    return s.graph;
  }
};

Graph mixed_network() {
  Builder b;
  const Tensor pooled = max_pool(b.layer(b.image, 16, 3), 2, {.stride = 2});
  const Tensor block = b.layer(relu(b.norm(pooled)), 24, 3) + b.layer(pooled, 24, 1);
  const Tensor wide = hard_swish(b.norm(b.layer(relu6(b.layer(block, 48, 1)), 48, 5, 48)));
  const Tensor gate = hard_sigmoid(b.layer(relu(b.layer(mean(wide, {1, 2}), 8, 1)), 48, 1));
  const Tensor joined = concat({b.layer(wide * gate, 24, 1) + block, relu(b.layer(block, 8, 3))});
  return b.finish(b.layer(tanh(b.layer(joined, 16, 3)), 10, 1));
}

TEST(Quantiser, EveryKindOfLayerRunsOnBytesAndStaysClose) {
  const Graph graph = mixed_network(), small = quantised(graph);
  EXPECT_LT(relative_error(output_of(small), output_of(graph), 0), 0.06);
  // The same levels, computed in floats.
  EXPECT_LT(relative_error(output_of(small), output_of(small, {.fuse = false}), 0), 0.02);
  const std::vector<std::string> kernels = kernels_of(small);
  for (const char* kernel : {"int8_depthwise", "int8_max_pool", "int8_concat", "int8_sum"})
    EXPECT_THAT(kernels, Contains(kernel).Times(1));
  EXPECT_THAT(kernels, Contains("int8_conv").Times(10));
  // The mean and the tanh are floats; the image is read as it is.
  EXPECT_THAT(kernels, Contains("int8_quantise").Times(2));
  EXPECT_THAT(kernels, Contains("int8_rescale").Times(2));
}

TEST(Quantiser, AnyLayerCanStayInFloat) {
  const Graph graph = mixed_network();
  const Quantiser quantiser(graph, samples_for(graph));
  for (const int layer : quantiser.layers()) {
    std::set<int> others = quantiser.layers();
    others.erase(layer);
    EXPECT_LT(relative_error(output_of(quantiser.quantise(others)), output_of(graph), 0), 0.06) << layer;
    EXPECT_LT(relative_error(output_of(quantiser.quantise({layer})), output_of(graph), 0), 0.04) << layer;
  }
}

// What breaks MobileNets: one step for the tensor would round the small channels to nothing.
TEST(Quantiser, ChannelsMayDifferAHundredfoldBeforeADepthwiseLayer) {
  Builder b;
  std::vector<double> gains(16);
  for (size_t c = 0; c < gains.size(); ++c) gains[c] = c == 0 ? 100 : 1;
  const Tensor gain = b.s.graph.constant({16}, gains);
  const Tensor x = relu(b.layer(b.image, 16, 1) * gain);
  const Graph graph = b.finish(conv(x, b.s.parameter({16, 3, 3, 1}), {.groups = 16}) / gain);
  EXPECT_LT(relative_error(output_of(quantised(graph)), output_of(graph), 0), 0.02);
}

TEST(Quantiser, DeadChannelsAndLayersGiveFiniteScales) {
  Builder b;
  const Tensor half_dead = relu(b.layer(b.image, 8, 3) * b.s.graph.constant({8}, {0, 0, 0, 0, 1, 1, 1, 1}));
  const Tensor dead = relu(b.layer(half_dead, 8, 1) - 1000);
  const Tensor silent = conv(half_dead, b.s.parameter({8, 3, 3, 1}, 0, 0), {.same = true, .groups = 8});
  const Graph graph = b.finish(b.layer(concat({half_dead, dead, silent}), 8, 1)), small = quantised(graph);
  for (const auto& [name, array] : small.store()->arrays())
    EXPECT_THAT(std::vector(std::from_range, array.as()),
                Each(testing::Truly([](float x) { return std::isfinite(x); })))
        << name;
  EXPECT_LT(relative_error(output_of(small), output_of(graph), 0), 0.03);
}

TEST(Quantiser, TheFileRepeatsHoldsBytesAndGivesTheSameOutputs) {
  const Graph graph = mixed_network();
  const Model model{quantised(graph, 1)};
  const std::string bytes = encode_model(model);
  EXPECT_TRUE(bytes == encode_model({quantised(graph, 3)}));
  const Values tensors = decode_safetensors(bytes).tensors;
  EXPECT_EQ(std::ranges::count(tensors, DType::i8, [](const auto& entry) { return entry.second.type().dtype; }), 11);
  EXPECT_TRUE(output_of(decode_model(bytes).graph).bytes() == output_of(model.graph).bytes());
  EXPECT_THAT([&] { quantised(model.graph); }, RefusedWith("int8 already"));
}

TEST(Quantiser, TrainedWeightsSettleWithinWhatTheFastKernelsTake) {
  const Graph graph = quantised(mixed_network());
  const auto most_load = [&] {
    float most = 0;
    for (const Tensor tensor : graph.tensors()) {
      if (!tensor.is("conv")) continue;
      std::vector<float> levels(std::from_range, graph.store()->get(tensor.input(1).input(0).name()).as());
      for (float& level : levels) level /= weight_level;
      const size_t size = levels.size() / tensor.dim(-1);
      for (size_t first = 0; first < levels.size(); first += size)
        most = std::max(most, sum_load(std::span(levels).subspan(first, size), open_window_of(tensor)));
    }
    return most;
  };
  EXPECT_LE(most_load(), 1);
  for (const Tensor parameter : graph.parameters()) {
    Array grown = graph.store()->get(parameter.name());
    for (float& weight : grown.as()) weight *= 1.1F;
    graph.store()->set(parameter.name(), grown);
  }
  EXPECT_GT(most_load(), 1);
  settle_weights(graph);
  EXPECT_LE(most_load(), 1);
}

TEST(Quantiser, ShippedNetworksKeepTheirOutputsAndRunNoReference) {
  for (const char* name : {"pmtd", "mavnet", "cnn3d", "gru", "pose", "lraspp-small", "deeplab-v3-large"}) {
    Config config = Config::load(fs::path(TERCEL_SOURCE_DIR) / "configs" / (std::string(name) + ".json"));
    config.set("input.size=[128,128]");
    const Model model = without_auxiliary_outputs(Experiment::read(config).build_model());
    const Graph small = quantised_on_noise(model, 2).graph;
    EXPECT_EQ(output_of(small).shape(), output_of(model.graph).shape());
    EXPECT_THAT(kernels_of(small),
                testing::AllOf(Contains("int8_conv"), Each(testing::Not(testing::StartsWith("reference")))))
        << name;
  }
}

TEST(Comparison, APointIsOfAccuracyOrThreePercentOfAnError) {
  EXPECT_NEAR((Comparison{"a", "miou", 0.60, 0.58}.loss()), 2, 1e-9);
  EXPECT_NEAR((Comparison{"a", "rmse", 0.200, 0.206}.loss()), 1, 1e-9);
  EXPECT_EQ(worst_loss({{"a", "accuracy", 1, 1}, {"b", "rmse", 1, std::nan("")}}), INFINITY);
}

}  // namespace
}  // namespace tercel::int8
