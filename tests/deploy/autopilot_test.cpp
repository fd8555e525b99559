#include "deploy/flight/autopilot.h"

#include "core/ops/ops.h"
#include "tests/data/fixtures.h"

namespace tercel {
namespace {

class ReadsSteering final : public Policy {
 public:
  std::vector<Need> needs() const override { return {{"steering", Head::Type::regression}}; }
  Command step(std::span<const float>, const Telemetry&, double) override { return {}; }
};

// It steers by how much brighter the newest of three frames is than the oldest.
Model change_model() {
  Model model{.preprocessing = R"({"size": [1, 1], "color": "grey", "frames": 3})",
              .heads = {{"steering", Head::Type::regression, {"steering"}}}};
  const Tensor levels =
      flatten(from_pixels(model.graph.input(image_input, {any_batch, 3, 1, 1, 1}, DType::u8), {1}, {0}));
  model.graph.output("steering", slice(levels, 1, 2, 3) - slice(levels, 1, 0, 1));
  return model;
}

TEST(Autopilot, KeepsASequenceModelsWindowUntilTheFramesStop) {
  const Model model = change_model();
  Autopilot autopilot(std::make_unique<ReadsSteering>(), &model, {.threads = 1});
  std::vector<float> steering;
  for (const auto& [level, time] : {std::pair{10, 0.0}, {11, 0.1}, {13, 0.2}, {17, 0.3}, {40, 2.0}, {45, 2.1}}) {
    ASSERT_TRUE(autopilot.decide(row_of({level}), time, {}).valid);
    steering.push_back(autopilot.outputs()[0]);
  }
  EXPECT_THAT(steering, testing::ElementsAre(0, 1, 3, 6, 0, 5));
}

}  // namespace

}  // namespace tercel
