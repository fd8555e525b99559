#include "train/trainer.h"

#include "tests/support/stripes.h"

namespace tercel {
namespace {

using Settings = std::vector<std::string>;

class StopAfter : public TrainingObserver {
 public:
  explicit StopAfter(int steps) : left_(steps) {}
  bool should_stop() override { return left_-- == 0; }

 private:
  int left_;
};

class Trainer : public testing::Test {
 protected:
  Trainer() { write_stripes(folder / "data", 100); }

  TrainingResult run(const std::string& name, const Settings& settings = {}, int steps = -1) {
    Config config = Config::parse(stripes_config, "stripes.json", folder.path());
    for (const std::string& setting : settings) config.set(setting);
    const Experiment experiment = Experiment::read(config);
    const CachedDataset data(read_dataset(experiment.data.paths, experiment.task.labels(), experiment.data.validation),
                             experiment.input);
    StopAfter observer(steps);
    return train(experiment, data, RunFolder(folder / name, experiment.config, true), {.threads = 2}, observer);
  }

  std::string file(const std::string& name) const { return read_file(folder / name); }

  // The first stage trains only the last block and the heads, on top of a run called "pretrained".
  Settings staged() const {
    return {
        "train.init=" + (folder / "pretrained").string(), "train.epochs=null",
        R"(train.stages=[{"epochs": 2, "frozen": ["stem.*", "block[12].*"]}, {"epochs": 2, "learning_rate": 1e-3}])"};
  }

  TempFolder folder;
};

double metric(const TrainingResult& result, size_t head, const char* name) {
  return result.evaluation ? find_metric(result.evaluation->heads.at(head).score.metrics, name) : std::nan("");
}

TEST_F(Trainer, LearnsEachKindOfHeadAndFliesOnAnyFrame) {
  const TrainingResult result = run("a", {"train.epochs=25"});
  EXPECT_GT(metric(result, 0, "eva"), 0.85);
  EXPECT_GT(metric(result, 1, "accuracy"), 0.9);
  EXPECT_GT(metric(result, 2, "accuracy"), 0.85);

  // A larger frame with padded rows, whose stripe on the right is red or blue as the bytes are read.
  constexpr ptrdiff_t stride = 2000;
  std::vector<uint8_t> bytes(480 * stride, 30);
  for (int y = 0; y < 480; ++y) {
    for (ptrdiff_t x = 420; x < 560; ++x) bytes[y * stride + 3 * x] = 255;
  }
  Predictor predictor(load_model(folder / "a"));
  predictor.predict({bytes.data(), 640, 480, stride, PixelFormat::rgb});
  EXPECT_GT(predictor.output(0)[0], 0.2);
  EXPECT_GT(predictor.output(1)[0], 0.5);
  predictor.predict({bytes.data(), 640, 480, stride, PixelFormat::bgr});
  EXPECT_LT(predictor.output(1)[0], 0.5);
}

TEST_F(Trainer, AnInt8StageLearnsResumesAndGivesAnInt8Model) {
  const Settings settings{"train.epochs=null",
                          R"(train.stages=[{"epochs": 6}, {"epochs": 10, "int8": true, "learning_rate": 2e-4}])"};
  const TrainingResult result = run("whole", settings);
  EXPECT_LT(result.history.epochs.back().validation_loss, 0.9 * result.history.epochs[5].validation_loss);
  EXPECT_GE(result.kept_epoch, 6);
  const Values tensors = decode_safetensors(file("whole/model.tercel")).tensors;
  EXPECT_EQ(tensors.at("stem.int8.weight").type().dtype, DType::i8);

  EXPECT_FALSE(decode_safetensors(file("whole/checkpoints/float.tercel")).tensors.contains("stem.int8.weight"));

  // Within the float stage, at its end, and within the other.
  for (const int steps : {3, 27, 8}) EXPECT_FALSE(run("broken", settings, steps).evaluation);
  run("broken", settings);
  EXPECT_TRUE(file("broken/model.tercel") == file("whole/model.tercel"));
  EXPECT_THAT([&] { run("c", {R"(train.stages=[{"epochs": 1, "int8": true}, {"epochs": 1}])"}); },
              RefusedWith("no stage can follow"));
}

TEST_F(Trainer, AnInt8StageFreezesLayersByTheirFloatNames) {
  const auto weights_after = [&](int epochs) {
    const std::string stages = fmt::format(
        R"(train.stages=[{{"epochs": 1}}, {{"epochs": {}, "int8": true, "frozen": ["stem.weight", "*.bn1.*"]}}])",
        epochs);
    run(std::to_string(epochs), {"train.epochs=null", stages});
    return decode_safetensors(file(fmt::format("{}/checkpoints/last.tercel", epochs))).tensors;
  };
  const Values one = weights_after(1), two = weights_after(2);
  EXPECT_TRUE(one.at("stem.int8.weight").bytes() == two.at("stem.int8.weight").bytes());
  EXPECT_FALSE(one.at("block1.conv1.int8.weight").bytes() == two.at("block1.conv1.int8.weight").bytes());
  EXPECT_THAT([&] { run("c", {R"(train.stages=[{"epochs": 1}, {"epochs": 1, "int8": true, "frozen": ["x"]}])"}, 0); },
              RefusedWith("matches no parameter"));
}

TEST_F(Trainer, RepeatsAndResumesToTheSameBytes) {
  run("whole");
  // Five steps make an epoch: this stops before the first, within one, and at the end of one.
  for (const int steps : {0, 3, 2, 7}) EXPECT_FALSE(run("broken", {}, steps).evaluation);
  run("broken");
  for (const std::string name :
       {"model.tercel", "checkpoints/last.tercel", "checkpoints/best.tercel", "metrics.csv", "report.html"}) {
    EXPECT_TRUE(file("whole/" + name) == file("broken/" + name)) << name;
  }
  run("other", {"train.seed=1"});
  EXPECT_FALSE(file("whole/model.tercel") == file("other/model.tercel"));
}

TEST_F(Trainer, WillNotResumeWithOtherSettingsOrData) {
  run("a", {}, 7);
  EXPECT_THAT([&] { run("a", {"train.batch=8"}); }, RefusedWith("train.batch was 16 and is now 8"));
  EXPECT_EQ(run("a", {"train.epochs=2"}).history.epochs.size(), 2);
  write_stripes(folder / "data", 100, 1);
  EXPECT_THAT([&] { run("a"); }, RefusedWith("last.tercel", "the data has changed"));
}

TEST_F(Trainer, StopsEarlyAndKeepsTheBest) {
  const TrainingResult result = run("a", {"train.epochs=200", "train.patience=2", "train.schedule=constant"});
  EXPECT_EQ(result.history.epochs.size(), result.kept_epoch + 3);
  const double best = result.history.epochs[result.kept_epoch].validation_loss;
  for (const EpochRecord& epoch : result.history.epochs) EXPECT_GE(epoch.validation_loss, best);
  EXPECT_NEAR(metric(result, 0, "loss") + metric(result, 1, "loss") + metric(result, 2, "loss"), best, 1e-9);
  EXPECT_TRUE(file("a/model.tercel") == file("a/checkpoints/best.tercel"));
}

TEST_F(Trainer, ALossThatTurnsNanLeavesTheLastGoodCheckpoint) {
  const Settings reckless{"train.optimiser=sgd", "train.learning_rate=1e6"};
  run("a", reckless, 1);
  const std::string before = file("a/checkpoints/last.tercel");
  EXPECT_THAT([&] { run("a", reckless); },
              testing::ThrowsMessage<Error>(testing::ContainsRegex("epoch 1, step .*NaN.*last.tercel")));
  EXPECT_TRUE(file("a/checkpoints/last.tercel") == before);
}

TEST_F(Trainer, StartsFromTheWeightsThatFit) {
  run("a");
  run("b", {"train.init=" + (folder / "a").string(), "train.learning_rate=0", "train.epochs=1",
            R"(task.heads={"name": "other", "type": "regression", "labels": "steering"})"});
  const Model from = load_model(folder / "a"), to = load_model(folder / "b");
  EXPECT_TRUE(from.graph.store()->get("block2.conv1.weight").bytes() ==
              to.graph.store()->get("block2.conv1.weight").bytes());
  EXPECT_THAT([&] { run("c", {"train.init=" + (folder / "a").string(), "model.width=0.5"}); },
              RefusedWith("none of its weights"));
}

TEST_F(Trainer, FrozenPartsKeepTheirWeightsAndStatisticsUntilTheNextStage) {
  run("pretrained");
  const Model before = load_model(folder / "pretrained");
  const auto expect_changed = [&](bool all) {
    const Model now = load_model(folder / "a/checkpoints/last.tercel");
    for (const auto& [name, array] : before.graph.store()->arrays()) {
      const bool changed = array.bytes() != now.graph.store()->get(name).bytes();
      EXPECT_EQ(changed, all || name.starts_with("block3") || name.starts_with("head")) << name;
    }
  };
  run("a", staged(), 10);
  expect_changed(false);
  const History history = run("a", staged()).history;
  expect_changed(true);
  // Each stage has a cosine of its own, from its own peak.
  EXPECT_NEAR(history.epochs[0].learning_rate, 5 * history.epochs[2].learning_rate, 1e-12);
  EXPECT_LT(history.epochs[1].learning_rate, history.epochs[2].learning_rate);
}

TEST_F(Trainer, FrozenNormalisationRunsAsInInference) {
  run("pretrained");
  const Model model = load_model(folder / "pretrained");
  const auto first_feature = [&](const Graph& graph, Mode mode) {
    Program program = compile(graph, {.batch = 2, .mode = mode});
    Random random(1);
    for (uint8_t& pixel : program.input(image_input).as<uint8_t>()) pixel = random.integer(0, 255);
    program.run();
    return program.output("features").as()[0];
  };
  Graph graph = model.graph;
  graph.output("features",
               *std::ranges::find_if(graph.tensors(), [](Tensor tensor) { return tensor.is("batch_norm"); }));
  const float expected = first_feature(graph, Mode::inference);
  EXPECT_NEAR(first_feature(freeze(graph, {"block1.*"}), Mode::training), expected, 1e-5);
  EXPECT_GT(std::abs(first_feature(graph, Mode::training) - expected), 1e-2);
}

TEST_F(Trainer, ResumesAcrossStagesToTheSameBytes) {
  run("pretrained");
  run("whole", staged());
  // Within the first stage, at its end, again before the second has begun, and within that.
  for (const int steps : {7, 3, 0, 2}) EXPECT_FALSE(run("broken", staged(), steps).evaluation);
  run("broken", staged());
  for (const std::string name : {"checkpoints/last.tercel", "metrics.csv"})
    EXPECT_TRUE(file("whole/" + name) == file("broken/" + name)) << name;
  const auto resume_with = [&](const std::string& change) {
    Settings settings = staged();
    settings.push_back(change);
    return run("whole", settings).history.epochs.size();
  };
  EXPECT_THAT([&] { resume_with("train.stages.0.epochs=3"); }, RefusedWith("train.stages.0.epochs was 2"));
  EXPECT_EQ(resume_with("train.stages.1.epochs=3"), 5);
}

TEST_F(Trainer, WillNotFreezeWeightsThatWereNeverTrained) {
  EXPECT_THAT([&] { run("a", {"train.frozen=stem.*"}); },
              RefusedWith("never trained", "stem.", "--init", "--from-scratch"));
  EXPECT_THAT([&] { run("a", {"train.frozen=trunk.*"}); }, RefusedWith("'trunk.*' matches no", "block1.*"));
  EXPECT_EQ(run("a", {"train.frozen=stem.*", "train.from_scratch=true"}).history.epochs.size(), 4);
  EXPECT_THAT(
      [&] {
        run("b", {"train.init=" + (folder / "a").string(), "train.frozen=head.other.*",
                  R"(task.heads={"name": "other", "type": "regression", "labels": "steering"})"});
      },
      RefusedWith("never trained", "head.other."));
}

TEST(Stages, ShareAGivenNumberOfEpochs) {
  const auto epochs = [](int total) {
    const std::string text = fmt::format(R"({{"epochs": {}, "stages": [{{"epochs": 10}}, {{"epochs": 30}}]}})", total);
    std::vector<int> each;
    for (const Stage& stage : TrainOptions::read(Config::parse(text, "a.json")).stages) each.push_back(stage.epochs);
    return each;
  };
  EXPECT_THAT(epochs(8), testing::ElementsAre(2, 6));
  EXPECT_THAT(epochs(1), testing::ElementsAre(1));
}

TEST_F(Trainer, AHeadWhoseClassesDifferStartsFresh) {
  run("a");
  Model other = load_model(folder / "a");
  std::ranges::reverse(other.heads[2].classes);
  EXPECT_THAT(copy_weights(load_model(folder / "a"), other),
              testing::ElementsAre("head.width.weight", "head.width.bias"));
}

TEST_F(Trainer, ARampNeverLeavesAHeadUnlearnt) {
  const auto red_weight = [&](const std::string& name) {
    return load_model(folder / name).graph.store()->get("head.red.weight").as()[0];
  };
  run("short", {"task.heads.1.ramp_epoch=3"});
  EXPECT_NE(red_weight("short"), 0);
  run("alone",
      {"task.heads.0.name=absent", "data.augment.mirror=false", "task.heads.1.ramp_epoch=1",
       "task.heads.2.ramp_epoch=1"},
      1);
  EXPECT_NE(red_weight("alone/checkpoints/last.tercel"), 0);
  // Until its ramp ends a head has not moved, and no such epoch may stop the run or be kept.
  const Settings waiting{"task.heads.1.ramp_epoch=5", "train.epochs=7", "train.patience=1"};
  run("waits", waiting, 10);
  EXPECT_EQ(red_weight("waits/checkpoints/last.tercel"), 0);
  EXPECT_EQ(run("waits", waiting).kept_epoch, 6);
}

TEST_F(Trainer, ResumingMendsWhatFollowsFromTheLastCheckpoint) {
  run("a", {"train.epochs=1"});
  const std::string model = file("a/model.tercel");
  fs::remove(folder / "a/checkpoints/best.tercel");
  fs::remove(folder / "a/metrics.csv");
  run("a", {"train.epochs=2"}, 1);
  EXPECT_TRUE(file("a/checkpoints/best.tercel") == model);
  EXPECT_TRUE(file("a/checkpoints/previous.tercel") == model);
  EXPECT_TRUE(fs::exists(folder / "a/metrics.csv"));
  EXPECT_THAT([&] { load_model(folder / "a"); }, RefusedWith("--resume"));
}

TEST_F(Trainer, AHeadWithNoLabelsIsNeverReported) {
  run("a", {"task.heads.1.name=collision"});
  const Model model = load_model(folder / "a");
  EXPECT_EQ(model.heads.size(), 3);
  EXPECT_THAT(Predictor(model).heads(),
              testing::ElementsAre(testing::Field(&Head::name, "steering"), testing::Field(&Head::name, "width")));
}

}  // namespace
}  // namespace tercel
