#include "train/optimiser.h"

#include "core/ops/ops.h"
#include "tests/support/support.h"
#include "train/task.h"

namespace tercel {
namespace {

Optimiser optimiser_from(const std::string& json) { return Optimiser::read(Config::parse(json, "test")); }

// The weight and the bias after `steps` steps on a loss whose gradients are 3 and 4, from 1 and 1.
std::vector<float> descend(const std::string& json, int steps) {
  Graph graph;
  const Tensor loss =
      sum(graph.parameter("weight", Array::filled({1, 1}, 1)) * 3 + graph.parameter("bias", Array::filled({1}, 1)) * 4);
  Schedules schedules;
  optimiser_from(json).minimise(loss, schedules);
  Program program = compile(graph, {.mode = Mode::training});
  for (int step = 0; step < steps; ++step) {
    schedules.write(program, {step, 10, 1});
    program.run();
  }
  return {graph.store()->get("weight").as()[0], graph.store()->get("bias").as()[0]};
}

auto Near(float weight, float bias) {
  return testing::ElementsAre(testing::FloatNear(weight, 1e-5F), testing::FloatNear(bias, 1e-5F));
}

TEST(Optimiser, FollowsItsRule) {
  // Under a steady gradient Adam moves by the learning rate.
  EXPECT_THAT(descend(R"({"learning_rate": 0.1})", 3), Near(0.7, 0.7));
  EXPECT_THAT(descend(R"({"optimiser": "adamw", "learning_rate": 0.1, "weight_decay": 0.5})", 1), Near(0.85, 0.9));
  EXPECT_THAT(descend(R"({"optimiser": "sgd", "learning_rate": 0.1, "momentum": 0.5})", 2), Near(0.25, 0));
  EXPECT_THAT(descend(R"({"optimiser": "sgd", "learning_rate": 0.1, "clip_norm": 1})", 1), Near(0.94, 0.92));
  EXPECT_THAT(descend(R"({"optimiser": "sgd", "learning_rate": 0.1, "weight_decay": 1, "decayed": "b*"})", 1),
              Near(0.7, 0.5));
  EXPECT_THAT([] { descend(R"({"decayed": "conv*"})", 1); }, RefusedWith("'conv*' matches no parameter"));
}

// A matrix with one entry in each row and column has those entries as its singular values.
TEST(Optimiser, MuonEvensOutSingularValuesAndLeavesHeadsToAdam) {
  for (const Shape& shape : {Shape{2, 3}, Shape{3, 2}}) {
    Array slope(Type{shape});
    const auto large = 1, small = static_cast<int>(shape[1]);
    slope.as()[large] = 4;
    slope.as()[small] = -0.2F;
    Graph graph;
    const auto term = [&](const char* name) {
      return sum(graph.parameter(name, Array(Type{shape})) *
                 graph.constant(shape, {slope.as().begin(), slope.as().end()}));
    };
    Schedules schedules;
    optimiser_from(R"({"optimiser": "muon", "learning_rate": 1})")
        .minimise(term("hidden.weight") + term("head.out.weight"), schedules);
    Program program = compile(graph, {.mode = Mode::training});
    schedules.write(program, {0, 10, 1});
    program.run();

    for (int i = 0; i < 6; ++i) {
      double x = slope.as()[i] / std::hypot(4, 0.2);
      for (int step = 0; step < 5; ++step) x = 3.4445 * x - 4.775 * std::pow(x, 3) + 2.0315 * std::pow(x, 5);
      EXPECT_NEAR(graph.store()->get("hidden.weight").as()[i], -0.2 * std::sqrt(3) * x, 1e-4);
      EXPECT_NEAR(graph.store()->get("head.out.weight").as()[i], (i == small) - (i == large), 1e-5);
    }
  }
}

TEST(LearningRate, FollowsItsSchedule) {
  const auto rate = [](const std::string& json, int step) {
    return optimiser_from(R"({"learning_rate": 1, )" + json + "}").rate({step, 10, 11});
  };
  const std::string cosine = R"("schedule": "cosine", "warmup_epochs": 1, "final_rate_share": 0.1)";
  EXPECT_DOUBLE_EQ(rate(cosine, 0), 0.1);
  EXPECT_DOUBLE_EQ(rate(cosine, 10), 1);
  EXPECT_DOUBLE_EQ(rate(cosine, 60), 0.55);
  EXPECT_NEAR(rate(cosine, 109), 0.1, 1e-3);
  EXPECT_DOUBLE_EQ(rate(R"("schedule": "polynomial", "polynomial_power": 2)", 55), 0.25);
  EXPECT_DOUBLE_EQ(rate(R"("schedule": "inverse_time", "inverse_time_decay": 0.1)", 30), 0.25);
}

TEST(Task, DroNetsLossFollowsItsRampAndItsMining) {
  const auto loss_at = [](int epoch) {
    Task task = Task::read(Config::load(fs::path(TERCEL_SOURCE_DIR) / "configs/dronet.json").section("task"));

    Graph graph;
    const Tensor zeros = graph.input("zeros", {any_batch, 1});
    task.add_outputs({zeros, zeros});
    Schedules schedules;
    graph.output("loss", task.add_loss(graph, 32, schedules));
    Program program = compile(graph, {.batch = 32});
    // Four samples have a collision label, and none a steering label.
    const std::span labels = program.input(labels_input).as();
    std::ranges::fill(labels, std::nanf(""));
    for (int i = 0; i < 4; ++i) labels[2 * i + 1] = 1;
    schedules.write(program, {epoch, 1, 100});
    program.run();
    return program.output("loss").as()[0] / (4 * std::log(2));
  };
  EXPECT_EQ(loss_at(10), 0);
  EXPECT_NEAR(loss_at(20), (1 - std::exp(-1)) / 32, 1e-6);
  EXPECT_NEAR(loss_at(61), (1 - std::exp(-5.1)) / 15, 1e-6);  // k = round(32 - 27 (1 - 1 / e))
}

}  // namespace
}  // namespace tercel
