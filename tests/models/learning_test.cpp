// Every shipped config, with its own loss, at a size that trains in a moment.

#include <set>

#include "core/base/random.h"
#include "data/pose.h"
#include "tests/models/shipped.h"

namespace tercel {
namespace {

constexpr int batch = 4;

struct Small {
  std::string config;
  Settings settings;
  bool fuses_stem = false;
};

void PrintTo(const Small& small, std::ostream* stream) { *stream << small.config; }

const std::string tiny = "input.size=[32,32]", no_dropout = "model.dropout=0", slowly = "train.learning_rate=3e-4";
const std::vector<Small> configs{
    {"alexnet", {"input.size=[134,67]", "model.units=64", no_dropout, slowly}},
    {"alexnet-3fcs", {"input.size=[131,67]", "model.units=64", no_dropout, slowly}},
    {"classify", {tiny, no_dropout}, true},
    {"cnn", {tiny}},
    {"cnn3d", {"input.size=[16,16]", "input.frames=3"}},
    {"corridor", {}, true},
    {"custom", {tiny, "model.layers.8.rate=0"}},
    {"deeplab-v2", {tiny, no_dropout, "model.width=0.5"}},
    {"deeplab-v3-large",
     {tiny, no_dropout, "model.auxiliary=true", "model.auxiliary_dropout=0", "train.learning_rate=3e-2"}},
    {"dronet", {tiny, no_dropout, "task.heads.1.ramp_epoch=0"}, true},
    {"fcnn", {tiny}},
    {"gru", {"input.size=[20,20]", "input.frames=3"}},
    {"gru-features", {}},
    {"lraspp-large", {tiny}},
    {"lraspp-small", {tiny}},
    {"mavnet", {tiny, no_dropout, "train.learning_rate=1e-4"}, true},
    {"mobilenet-v2", {tiny, no_dropout, slowly}},
    {"mobilenet-v3-large", {tiny, no_dropout, slowly}},
    {"mobilenet-v3-small", {tiny, no_dropout, slowly}},
    {"pmtd", {"input.size=[96,32]", no_dropout}, true},
    {"pose", {"input.size=[64,64]", slowly}},
    {"steering", {tiny, no_dropout}, true},
    {"tiny-dronet", {"input.size=[64,64]", no_dropout}},
};

Experiment small_experiment(const Small& small) {
  Settings settings{fmt::format(R"(train={{"batch": {}, "learning_rate": 3e-3}})", batch)};
  settings.append_range(small.settings);
  return shipped(small.config, settings);
}

TrainingStep training_step(const Experiment& experiment, const Model& model) {
  Task task = experiment.task;
  task.heads = model.heads;
  return {model, task, experiment.train, {}};
}

// Noise, with every label 0 in half of the samples and 1 in the others. A constant guess costs at least 0.25.
void fill_batch(TrainingStep& step, bool is_pose) {
  Random random(1);
  for (uint8_t& pixel : step.images()) pixel = random.integer(0, 255);
  for (const std::span<float> labels : {step.labels(), step.masks()}) {
    for (size_t i = 0; i < labels.size(); ++i) labels[i] = i < labels.size() / 2 ? 0 : 1;
  }
  if (!is_pose) return;
  for (size_t sample = 0; sample < batch; ++sample) {
    const float left = 0.15F * static_cast<float>(sample);
    const Pose pose{.confidence = 1, .box = {left, 0.1F, left + 0.3F, 0.5F}, .scale = 0.5F + left};
    std::ranges::copy(pose.labels(), step.labels().subspan(sample * Pose::label_count).begin());
  }
}

class EveryConfig : public testing::TestWithParam<Small> {};

TEST_P(EveryConfig, RunsNoReferenceKernel) {
  const Experiment experiment = small_experiment(GetParam());
  const Model model = experiment.build_model();
  const auto kernels_of = [](Program& program) {
    std::set<std::string> kernels;
    for (const StepTime& time : program.profile(1)) kernels.insert(time.kernel);
    return kernels;
  };
  const auto none_is_a_reference = testing::Each(testing::Not(testing::StartsWith("reference")));
  Program inference = compile(model.graph, {.threads = 1});
  EXPECT_THAT(kernels_of(inference), none_is_a_reference);
  TrainingStep step = training_step(experiment, model);
  const std::set<std::string> kernels = kernels_of(step.program());
  EXPECT_THAT(kernels, none_is_a_reference);
  if (GetParam().fuses_stem) {
    EXPECT_THAT(kernels, testing::IsSupersetOf({"stem", "stem_weight_grad"}));
  }
}

TEST_P(EveryConfig, OverfitsABatch) {
  constexpr float learnt = 0.05F;
  const Experiment experiment = small_experiment(GetParam());
  const Model model = experiment.build_model();
  TrainingStep step = training_step(experiment, model);
  Progress progress{.steps_per_epoch = 300};
  do {
    fill_batch(step, model.heads[0].type == Head::Type::pose);
    step.send(progress);
    step.run();
  } while (step.loss() > learnt && ++progress.step < progress.total_steps());
  EXPECT_GT(progress.step, 0);
  EXPECT_LE(step.loss(), learnt);
}

INSTANTIATE_TEST_SUITE_P(Shipped, EveryConfig, testing::ValuesIn(configs), [](const auto& info) {
  std::string name = info.param.config;
  std::ranges::replace(name, '-', '_');
  return name;
});

TEST(ShippedConfigs, AreAllListedHere) {
  for (const auto& entry : fs::directory_iterator(fs::path(TERCEL_SOURCE_DIR) / "configs")) {
    if (entry.is_directory()) continue;
    EXPECT_THAT(configs, testing::Contains(testing::Field(&Small::config, entry.path().stem().string())));
  }
}

}  // namespace
}  // namespace tercel
