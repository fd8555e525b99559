#include "data/loader/loader.h"
#include "tests/support/stripes.h"
#include "train/evaluation.h"

namespace tercel {
namespace {

int64_t multiply_adds_of_a_run(Predictor& predictor) {
  int64_t total = 0;
  for (const Program* program : predictor.programs()) total += count_multiply_adds(program->graph());
  return total;
}

class Sequences : public testing::TestWithParam<const char*> {
 protected:
  Sequences() { write_stripes(folder / "data", 20); }

  TempFolder folder;
  const Experiment experiment = Experiment::read(
      Config::parse(fmt::format(R"({{"model": {{"type": "{}"}}, "input": {{"size": [40, 40], "frames": 8}},
                      "task": {{"heads": [{{"name": "steering", "type": "regression"}}]}}}})",
                                GetParam()),
                    "a.json"));
  const Model model = experiment.build_model();
};

TEST_P(Sequences, OneFrameAtATimeGivesWhatTrainingSawOfTheSameWindow) {
  Random random(1);
  for (const Tensor parameter : model.graph.parameters()) {
    Array values = model.graph.store()->get(parameter.name());
    for (float& value : values.as()) value += random.uniform(-0.05, 0.05);
    model.graph.store()->set(parameter.name(), values);
  }
  const CachedDataset data(read_dataset({folder / "data"}, experiment.task.labels(), 0), experiment.input);
  Program training = compile(model.graph, {.batch = 20, .mode = Mode::training});
  std::vector<float> labels(20);
  Loader(data, {}, {.batch = 20}).fill(0, 0, training.input(image_input).as<uint8_t>(), labels);
  training.run();

  Predictor predictor(model);
  std::vector<float> streamed;
  for (int frame = 0; frame < 20; ++frame) {
    if (frame == 10) predictor.reset();
    predictor.predict(read_image(folder / fmt::format("data/frame_{}.jpg", frame)));
    streamed.push_back(predictor.output(0)[0]);
  }
  const std::span trained = training.output("steering").as();
  EXPECT_THAT(streamed,
              testing::UnorderedPointwise(testing::FloatNear(1e-5), std::vector(trained.begin(), trained.end())));

  Predictor batched = evaluation_predictor(model, {});
  EXPECT_THAT(streamed, testing::Pointwise(testing::FloatNear(1e-5),
                                           evaluate_model(batched, data, Subset::train, 1).heads[0].outcomes.outputs));
  // The earlier frames matter, so the agreement above is no accident.
  predictor.reset();
  predictor.predict(read_image(folder / "data/frame_19.jpg"));
  EXPECT_GT(std::abs(predictor.output(0)[0] - streamed.back()), 1e-4);
}

TEST_P(Sequences, OnlyARecurrentModelSavesWork) {
  Predictor predictor(model);
  Predictor whole(model, {.whole_windows = true});
  const int64_t saved = multiply_adds_of_a_run(whole) - multiply_adds_of_a_run(predictor);
  // Seven of the eight frames' four convolutions, and their way into the three gates.
  constexpr int64_t per_frame = 9 * (1600 * (3 * 16 + 16 * 16) + 400 * (16 * 32 + 32 * 32)) + 2 * 2 * 32 * 300;
  EXPECT_NEAR(static_cast<double>(saved) / per_frame, GetParam() == std::string("gru") ? 7 : 0, 0.01);
}

INSTANTIATE_TEST_SUITE_P(Networks, Sequences, testing::Values("gru", "cnn3d"));

}  // namespace

}  // namespace tercel
