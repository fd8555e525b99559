// A batch in parts, and remembered features, against the plain step.

#include "core/base/random.h"
#include "tests/support/support.h"
#include "train/training_step.h"

namespace tercel {
namespace {

constexpr int batch = 12, distinct_inputs = 20;

struct Trained {
  std::vector<float> losses, weights;
  bool remembered = false;
};

// Some labels are missing, and each mask has another share of unlabelled pixels, so parts count unequally.
void fill(TrainingStep& step, Random& random, std::vector<size_t>& identities) {
  const size_t bytes = step.images().size() / batch, pixels = step.masks().size() / batch;
  for (size_t i = 0; i < batch; ++i) {
    Random of_input(identities[i] = random.integer(0, distinct_inputs - 1));
    for (uint8_t& level : step.images().subspan(i * bytes, bytes)) level = of_input.integer(0, 255);
    const float unlabelled = random.uniform(0, 1);
    for (float& pixel : step.masks().subspan(i * pixels, pixels))
      pixel = random.chance(unlabelled) ? 255 : random.integer(0, 1);
  }
  for (float& label : step.labels()) label = random.chance(0.4F) ? NAN : random.integer(0, 1);
}

Trained train(const std::string& text, const std::vector<std::string>& settings, size_t inputs = 0) {
  Config config = Config::parse(text, "a.json");
  config.set(fmt::format("train.batch={}", batch));
  for (const std::string& setting : settings) config.set(setting);
  const Experiment experiment = Experiment::read(config);
  const Model model = experiment.build_model();
  TrainingStep step(model, experiment.task, experiment.train, {.threads = 2}, inputs);
  Trained trained{.remembered = step.remembers_features()};
  Random random(1);
  std::vector<size_t> identities(batch);
  for (int64_t i = 0; i < 6; ++i) {
    fill(step, random, identities);
    step.send({.step = i, .steps_per_epoch = 6}, identities);
    step.run();
    trained.losses.push_back(step.loss());
  }
  for (const Tensor parameter : model.graph.parameters())
    trained.weights.append_range(model.graph.store()->get(parameter.name()).as());
  return trained;
}

void expect_same(const Trained& a, const Trained& b) {
  EXPECT_THAT(a.losses, testing::Pointwise(testing::FloatNear(1e-5), b.losses));
  EXPECT_THAT(a.weights, testing::Pointwise(testing::FloatNear(1e-4), b.weights));
}

constexpr const char* many_heads = R"({
  "model": {"type": "layers", "layers": [
    {"name": "first", "type": "conv", "channels": 4, "stride": 2, "activation": "relu"},
    {"type": "dropout", "rate": 0.2},
    {"name": "second", "type": "conv", "channels": 4, "activation": "tanh"}]},
  "input": {"size": [12, 8]},
  "task": {"heads": [{"name": "steering", "type": "regression"}, {"name": "free", "type": "binary", "labels": ["a", "b"]},
                     {"name": "kind", "type": "classes"}, {"name": "mask", "type": "segmentation", "classes": ["a", "b"]},
                     {"name": "collision", "type": "binary", "hardest": 3}]},
  "train": {"learning_rate": 0.01, "schedule": "cosine", "weight_decay": 0.1, "clip_norm": 1}})";

TEST(Accumulation, GivesTheStepOfTheWholeBatch) {
  for (const char* optimiser : {"train.optimiser=sgd", "train.optimiser=adamw", "train.optimiser=muon"}) {
    SCOPED_TRACE(optimiser);
    expect_same(train(many_heads, {optimiser, "train.accumulate=3"}), train(many_heads, {optimiser}));
  }
}

TEST(Accumulation, NeedsEqualParts) {
  EXPECT_THAT([] { train(many_heads, {"train.accumulate=5"}); }, RefusedWith("train.batch: 12", "5 equal parts"));
}

constexpr const char* recurrent = R"({
  "model": {"type": "gru", "units": 8},
  "input": {"size": [20, 20], "frames": 3},
  "task": {"heads": [{"name": "steering", "type": "regression"}]},
  "train": {"optimiser": "sgd", "learning_rate": 0.1, "frozen": ["features.*"]}})";

TEST(FrozenFeatures, ChangeNoResult) {
  for (const auto& [config, frozen] :
       {std::pair{recurrent, "train.frozen=features.*"}, {many_heads, "train.frozen=first.*"}}) {
    const Trained plain = train(config, {frozen});
    for (const char* parts : {"train.accumulate=1", "train.accumulate=2"}) {
      const Trained remembering = train(config, {frozen, parts}, distinct_inputs);
      EXPECT_TRUE(remembering.remembered);
      expect_same(remembering, plain);
    }
  }
}

TEST(FrozenFeatures, AreKeptOnlyOfFirstLayersAndOnlyIfTheyFit) {
  EXPECT_FALSE(train(many_heads, {}, distinct_inputs).remembered);
  EXPECT_FALSE(train(many_heads, {"train.frozen=second.*"}, distinct_inputs).remembered);
  EXPECT_FALSE(train(recurrent, {}, 100'000'000).remembered);
}

}  // namespace
}  // namespace tercel
