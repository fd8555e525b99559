// Whole models: out to ONNX and back, and other people's with their own heads or new ones.

#include "core/onnx/model.h"

#include "core/onnx/import.h"
#include "tests/models/shipped.h"
#include "tests/onnx/files.h"
#include "train/export.h"

namespace tercel {
namespace {

using testing::FloatNear;
using testing::Pointwise;

Array random_pixels(const Model& model, int64_t batch) {
  Type type = model.graph.find_input(image_input).type();
  type.shape[0] = batch;
  Array pixels(type);
  Random random(3);
  for (uint8_t& value : pixels.as<uint8_t>()) value = random.integer(0, 255);
  return pixels;
}

std::vector<float> output_of(const Model& model, const std::string& head, int64_t batch = 1) {
  Program program = compile(model.graph, {.batch = batch, .threads = 1});
  program.set(image_input, random_pixels(model, batch));
  program.run();
  const std::span values = program.output(head).as();
  return {values.begin(), values.end()};
}

class RoundTrip : public testing::TestWithParam<std::pair<std::string, Settings>> {};

TEST_P(RoundTrip, KeepsTheOutputsAndTheDescription) {
  const Model model = shipped(GetParam().first, GetParam().second).build_model();
  const TempFolder folder;
  export_model(model, folder / "model.onnx", 1);
  const Model again = load_any_model(folder / "model.onnx");
  EXPECT_EQ(description_of(again), description_of(model));
  EXPECT_EQ(count_parameters(again.graph), count_parameters(model.graph));
  for (const Head& head : model.heads)
    EXPECT_THAT(output_of(again, head.name, 2), Pointwise(FloatNear(1e-4), output_of(model, head.name, 2)));
}

const Settings small{"input.size=[64,48]"};
INSTANTIATE_TEST_SUITE_P(Onnx, RoundTrip,
                         testing::ValuesIn(std::vector<std::pair<std::string, Settings>>{
                             {"dronet", small},
                             {"mavnet", {"input.size=[48,48]"}},
                             {"gru", {"input.size=[96,96]", "input.frames=3"}},
                             {"cnn3d", small},
                             {"pose", small},
                             {"lraspp-small", small},
                             {"deeplab-v2", small}}));

class Imported : public testing::Test {
 protected:
  Experiment experiment(const std::string& model, const std::string& heads, const Settings& settings = {}) const {
    write_file(folder / "net.onnx", onnx::encode(file));
    Config config = Config::parse(R"({"model": {"type": "imported", "file": "net.onnx")" + model + R"(},
        "input": {"size": [8, 8], "mean": 0.5, "std": 0.25}, "task": {"heads": [)" +
                                      heads + "]}}",
                                  "net.json", folder.path());
    for (const std::string& setting : settings) config.set(setting);
    return Experiment::read(config);
  }

  static std::vector<double> logits(const Model& model, bool bgr = false) {
    const Array pixels = random_pixels(model, 1);
    return small_classifier_logits([&](int c, int y, int x) {
      return (pixels.as<uint8_t>()[(y * 8 + x) * 3 + (bgr ? 2 - c : c)] / 255.0 - 0.5) / 0.25;
    });
  }

  void end_in(const std::string& op) {
    file.operations.back().outputs = {"logits"};
    file.operations.push_back({op, {"logits"}, {"y"}});
  }

  onnx::File file = small_classifier();
  TempFolder folder;
  const std::string five_classes = R"({"name": "kind", "type": "classes", "classes": 5})";
};

TEST_F(Imported, HeadsShareAnOutputsColumns) {
  for (const bool bgr : {false, true}) {
    const Model model = experiment(R"(, "outputs": {"turn": "y", "stop": 0}, "skip": 2)",
                                   R"({"name": "turn", "type": "regression", "labels": ["a", "b"]},
                                      {"name": "stop", "type": "binary"})",
                                   {bgr ? "model.bgr=true" : "model.bgr=false"})
                            .build_model();
    const std::vector<double> z = logits(model, bgr);
    EXPECT_THAT(output_of(model, "turn"), Pointwise(FloatNear(1e-5), {z[2], z[3]}));
    EXPECT_NEAR(output_of(model, "stop")[0], 1 / (1 + std::exp(-z[4])), 1e-5);
  }
}

TEST_F(Imported, ASoftmaxOfItsOwnIsNotAppliedTwice) {
  end_in("Softmax");
  const Model model = experiment(R"(, "outputs": {"kind": 0})", five_classes).build_model();
  const std::vector<float> found = output_of(model, "kind");
  EXPECT_NEAR(std::log(found[1] / found[0]), logits(model)[1] - logits(model)[0], 1e-4);
}

TEST_F(Imported, RefusesADescriptionThatDoesNotFit) {
  const std::string kept = R"(, "outputs": {"kind": 0})";
  const auto with = [&](const char* setting) { return [&, setting] { experiment(kept, five_classes, {setting}); }; };
  EXPECT_THAT(with("task.heads.0.classes=4"), RefusedWith("model.outputs.kind", "has 5 values", "come to 4"));
  EXPECT_THAT(with("model.skip=1"), RefusedWith("model.outputs.kind", "come to 6"));
  EXPECT_THAT(with("model.outputs.kind=z"), RefusedWith("model.outputs.kind", "not one of y"));
  EXPECT_THAT(with("model.outputs.kidn=0"), RefusedWith("model.outputs.kidn", "'kind'"));
  EXPECT_THAT(with("input.size=[9,8]"), RefusedWith("net.onnx", "[1, 3, 8, 8]", "input.size"));
  EXPECT_THAT(with("input.size=null"), RefusedWith("input.size", "does not say how images are prepared"));
  EXPECT_THAT([&] { load_any_model(folder / "net.onnx"); }, RefusedWith("net.onnx", "--config"));
  end_in("Sigmoid");
  EXPECT_THAT(with("model.skip=0"), RefusedWith("model.outputs.kind", "sigmoid"));
}

TEST_F(Imported, ANewHeadLearnsWhileTheRestIsFrozen) {
  const Experiment tuned = experiment("", R"({"name": "side", "type": "classes"})",
                                      {"train.frozen=!head.*", "train.batch=4", "train.learning_rate=0.05"});
  tuned.expect_pretrained_weights();
  const Model model = tuned.build_model();
  Store& store = *model.graph.store();
  EXPECT_FALSE(store.has("fc.weight"));
  const Array stem = store.get("stem.weight");
  TrainingStep step(model, tuned.task, tuned.train, {});
  std::ranges::copy(random_pixels(model, 4).as<uint8_t>(), step.images().begin());
  std::ranges::copy(std::array{0.F, 1.F, 1.F, 0.F}, step.labels().begin());
  for (int i = 0; i < 30; ++i) {
    step.send({.step = i, .steps_per_epoch = 30, .epochs = 1});
    step.run();
  }
  EXPECT_LT(step.loss(), 0.05);
  EXPECT_EQ(store.get("stem.weight").bytes(), stem.bytes());
  EXPECT_THAT([&] { experiment("", five_classes, {"train.frozen=head.*"}).expect_pretrained_weights(); },
              RefusedWith("never trained", "head.kind"));
}

TEST_F(Imported, AClassifierTakesAMaskHead) {
  const Model model = experiment("", R"({"name": "mask", "type": "segmentation", "classes": 3})").build_model();
  EXPECT_EQ(model.graph.find_output("mask").shape(), (Shape{any_batch, 8, 8, 3}));
  EXPECT_EQ(model.graph.store()->get("head.mask.weight").shape(), (Shape{3, 1, 1, 4}));
}

TEST_F(Imported, OurOwnFilesBringTheirInput) {
  const Model first = experiment(R"(, "outputs": {"kind": 0})", five_classes).build_model();
  for (const char* name : {"first.tercel", "first.onnx"}) {
    export_model(first, folder / name, 1);
    const std::string init = "train.init=" + (folder / name).string();
    const Model again =
        shipped("import/fine-tune", {init, "train.stages=null", "model.outputs.class=kind", "task.heads.0.classes=5"})
            .build_model();
    EXPECT_THAT(output_of(again, "class"), Pointwise(FloatNear(1e-5), output_of(first, "kind")));
    EXPECT_THAT([&] { shipped("import/fine-tune", {init, "input.mean=0.4"}); },
                RefusedWith("scales its pixels itself"));
  }
}

}  // namespace
}  // namespace tercel
