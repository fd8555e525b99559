#include "tests/support/support.h"
#include "train/training_step.h"

namespace tercel {
namespace {

Experiment shipped(const std::string& name, const std::vector<std::string>& settings = {}) {
  Config config = Config::load(fs::path(TERCEL_SOURCE_DIR) / "configs" / (name + ".json"));
  for (const std::string& setting : settings) config.set(setting);
  return Experiment::read(config);
}

TEST(Networks, HaveThePapersCounts) {
  const Model dronet = shipped("dronet").build_model();
  EXPECT_EQ(count_parameters(dronet.graph), 320'930);
  EXPECT_NEAR(count_multiply_adds(dronet.graph), 41.1e6, 0.05e6);
  const Model pmtd = shipped("pmtd").build_model();
  EXPECT_EQ(count_parameters(pmtd.graph), 315'106);
  EXPECT_NEAR(count_multiply_adds(pmtd.graph), 46.4e6, 0.05e6);
}

TEST(Networks, RunOnTheTunedKernels) {
  for (const char* name : {"dronet", "pmtd", "steering", "classify"}) {
    const Experiment experiment = shipped(name, {"train.batch=2"});
    const Model model = experiment.build_model();
    Task task = experiment.task;
    task.heads = model.heads;
    TrainingStep step(model, task, experiment.train, {});
    std::vector<std::string> kernels;
    for (const StepTime& time : step.program().profile(1)) kernels.push_back(time.kernel);
    EXPECT_THAT(kernels, testing::IsSupersetOf({"stem", "stem_weight_grad"})) << name;
    EXPECT_THAT(kernels, testing::Each(testing::Not(testing::StartsWith("reference")))) << name;
  }
}

TEST(Networks, RefuseWhatDoesNotFit) {
  EXPECT_THAT([] { shipped("pmtd", {"input.size=[4,4]"}); }, RefusedWith("pmtd.json: input.size", "too small"));
  EXPECT_THAT([] { shipped("pmtd", {R"(task.heads.0.labels=["a","b"])"}); }, RefusedWith("model.type", "three labels"));
  EXPECT_THAT([] { shipped("pmtd", {"model.type=resnet9"}); }, RefusedWith("model.type", "resnet8"));
  EXPECT_THAT([] { shipped("pmtd", {"model.widht=2"}); }, RefusedWith("model.widht", "'width'"));
  EXPECT_THAT([] { shipped("pmtd", {"trian.epochs=2"}); }, RefusedWith("trian", "'train'"));
  EXPECT_THAT([] { shipped("pmtd", {"input.mean=[0.1,0.2]"}); }, RefusedWith("input.mean", "each channel"));
}

}  // namespace
}  // namespace tercel
