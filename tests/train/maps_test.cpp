#include <numbers>

#include "core/graph/evaluate.h"
#include "core/ops/ops.h"
#include "deploy/predict/decode.h"
#include "tests/data/fixtures.h"
#include "train/mask_score.h"
#include "train/pose_score.h"
#include "train/task.h"

namespace tercel {
namespace {

using testing::ElementsAre;
using Symmetry = Head::Symmetry;

TEST(MaskScore, OverTheSetAndPerImage) {
  MaskScorer scorer(3);
  const std::vector<float> even(3);
  const auto add = [&](size_t sample, const std::vector<int>& truth, const std::vector<int>& predicted) {
    scorer.add(sample, row_of(truth), row_of(predicted), row_of({truth[0]}), {even, 1, 1, 3});
  };
  add(2, {0, 0, 0, 1, 255}, {0, 0, 1, 1, 2});
  add(0, {0, 0}, {0, 0});
  add(1, {255}, {1});
  const Score score = scorer.score();
  EXPECT_THAT(scorer.samples(), ElementsAre(0, 2));
  EXPECT_THAT(class_ious(score.confusion, 3), ElementsAre(0.8, 0.5, testing::IsNan()));
  EXPECT_DOUBLE_EQ(find_metric(score.metrics, "miou"), 0.65);
  EXPECT_DOUBLE_EQ(find_metric(score.metrics, "image_miou"), (1 + (2.0 / 3 + 0.5) / 2) / 2);
  EXPECT_NEAR(find_metric(score.metrics, "loss"), std::log(3), 1e-6);
  EXPECT_DOUBLE_EQ(find_metric(score.baseline, "miou"), 5.0 / 6 / 2);
  EXPECT_DOUBLE_EQ(find_metric(score.baseline, "image_miou"), (1 + 0.75 / 2) / 2);
}

TEST(MaskScore, ClassesComeFromLogitsResizedAsTheOpDoes) {
  Array logits(Type{{1, 5, 7, 4}});
  Random random(1);
  for (float& value : logits.as()) value = random.normal();
  Graph graph;
  graph.output("large", resize(graph.input("logits", logits.shape()), 12, 17));
  const Array large = evaluate(graph, {{"logits", logits}}).at("large");
  const Image expected = painted(17, 12, 1, [&](int x, int y, int) {
    const std::span pixel = large.as<double>().subspan((y * 17 + x) * size_t{4}, 4);
    return std::ranges::max_element(pixel) - pixel.begin();
  });
  EXPECT_EQ(likeliest_classes({logits.as(), 5, 7, 4}, 17, 12), expected);

  const Image framed = mask_of_frame({logits.as(), 5, 7, 4}, {.crop = {0.5, 0, 1, 1}}, 34, 12);
  EXPECT_EQ(framed, painted(34, 12, 1, [&](int x, int y, int) { return x < 17 ? 255 : *expected.at(x - 17, y); }));
}

TEST(MaskLoss, IsAWeightedMeanOverLabelledPixelsWithHalfTheAuxiliary) {
  Graph graph;
  const Tensor logits = graph.input("logits", {any_batch, 1, 3, 2});
  graph.output("mask", logits);
  graph.output("mask.auxiliary", logits * 0);
  const Task task{{{"mask", Head::Type::segmentation, {"mask"}, {"a", "b"}}}, {{.class_weights = {1, 3}}}};
  Schedules schedules;
  graph.output("loss", task.add_loss(graph, 1, schedules));
  Program program = compile(graph);
  program.set("logits", Array({1, 1, 3, 2}, {1, 0, 1, 0, 9, 0}));
  program.set(masks_input, Array({1, 1, 3, 1}, {0, 1, 255}));
  program.run();
  const double right = std::log1p(std::exp(-1)), wrong = 1 + right;
  EXPECT_NEAR(program.output("loss").as()[0], (right + 3 * wrong) / 4 + 0.5 * std::log(2), 1e-5);
}

// On a grid of 2 rows and 4 columns, the box below has its centre in the middle of row 1 and column 2.
const Pose truth{1, {0.375, 0.5, 0.875, 1}, {0.6, 0, 0.8, 0}, 1.25};

void add_sample(Outcomes& outcomes, const Pose& label, float confidence, const Quaternion& turn, float width = 0) {
  std::vector<float> grid(80);
  for (size_t cell = 0; cell < 8; ++cell) grid[cell * 10 + 4] = -30;
  std::ranges::copy(std::array<float, 10>{0, width, 0, 0, confidence, turn.w, turn.x, turn.y, turn.z, 1.25}, &grid[60]);
  outcomes.samples.push_back(outcomes.samples.size());
  outcomes.outputs.append_range(grid);
  outcomes.truths.append_range(label.labels());
}

Score scored(const Outcomes& outcomes, Symmetry symmetry) {
  return score_poses({.name = "object", .type = Head::Type::pose, .symmetry = symmetry}, outcomes);
}

TEST(PoseScore, TheLossKnowsWhichQuaternionsAreAlike) {
  Outcomes outcomes{.rows = 2, .columns = 4};
  for (const Quaternion& turn : {truth.orientation, Quaternion{-0.6, 0, -0.8, 0}, Quaternion{0, 0.8, 0, 0.6}})
    add_sample(outcomes, truth, 30, turn);
  const auto near = [](const std::vector<double>& values) {
    return testing::Pointwise(testing::DoubleNear(1e-5), values);
  };
  EXPECT_THAT(scored(outcomes, Symmetry::half_turn).sample_losses, near({0, 0, 0}));
  EXPECT_THAT(scored(outcomes, Symmetry::sign).sample_losses, near({0, 0, 2}));
  EXPECT_THAT(scored(outcomes, Symmetry::none).sample_losses, near({0, 4, 2}));
  EXPECT_NEAR(find_metric(scored(outcomes, Symmetry::half_turn).metrics, "angle_error"), 0, 0.1);
  EXPECT_NEAR(find_metric(scored(outcomes, Symmetry::none).metrics, "angle_error"), 180.0 / 3, 0.1);
  EXPECT_NEAR(find_metric(scored(outcomes, Symmetry::none).metrics, "quaternion_error"), (180.0 + 90) / 3, 0.1);
}

TEST(PoseScore, CountsHitsMissesAndFalseAlarms) {
  const Pose nothing = Pose::from_labels(std::array<float, 10>{0, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN});
  Outcomes outcomes{.rows = 2, .columns = 4};
  add_sample(outcomes, truth, 30, truth.orientation);
  add_sample(outcomes, truth, 30, truth.orientation, std::log(0.25F));  // 0.2 wide in place of 0.5
  add_sample(outcomes, truth, -1, truth.orientation);
  add_sample(outcomes, nothing, 0, {});
  add_sample(outcomes, nothing, -30, {});
  const Score score = scored(outcomes, Symmetry::half_turn);
  EXPECT_NEAR(score.sample_losses[1], (0.3 * 4) * (0.3 * 4), 1e-5);
  EXPECT_NEAR(score.sample_losses[3], std::numbers::ln2, 1e-5);
  EXPECT_NEAR(find_metric(score.metrics, "iou"), (1 + 0.4 + 1) / 3, 1e-6);
  EXPECT_DOUBLE_EQ(find_metric(score.metrics, "precision"), 1.0 / 3);
  EXPECT_DOUBLE_EQ(find_metric(score.metrics, "recall"), 1.0 / 3);
  EXPECT_DOUBLE_EQ(find_metric(score.metrics, "false_alarms"), 0.5);
  EXPECT_NEAR(find_metric(score.baseline, "iou"), 1, 1e-5);
}

}  // namespace

}  // namespace tercel
