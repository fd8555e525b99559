#include <sys/resource.h>

#include <csignal>
#include <future>

#include "core/ops/ops.h"
#include "data/dataset/dataset.h"
#include "data/image/listing.h"
#include "deploy/flight/recorder.h"
#include "deploy/simulated/episode.h"
#include "tests/support/support.h"

namespace tercel {
namespace {

Mission corridor(const std::vector<std::string>& settings) {
  Config config = Config::load(fs::path(TERCEL_SOURCE_DIR) / "configs/missions/corridor.json");
  for (const std::string& setting : settings) config.set(setting);
  return Mission::read(config);
}

// Says sigmoid(bias) of every part, whatever it sees.
Model constant_model(float bias, const std::vector<std::string>& labels = {"left", "centre", "right"}) {
  Model model{.preprocessing = R"({"size": [16, 9]})", .heads = {{"free", Head::Type::binary, labels}}};
  Graph& graph = model.graph;
  const Tensor x = flatten(from_pixels(graph.input(image_input, {any_batch, 9, 16, 3}, DType::u8), {0}, {0}));
  graph.output("free", sigmoid(sum(x, {1}) + graph.parameter("bias", Array::filled({3}, bias))));
  return model;
}

TEST(Vehicle, HasLatencyLagAndDrift) {
  sim::Vehicle vehicle({}, {}, sim::pi / 2, Random(1));
  const auto hold = [&](const Order& order, int steps) {
    vehicle.send(order);
    for (int i = 0; i < steps; ++i) vehicle.step(0.01F);
  };
  hold({Order::Kind::move, {.forward = 1}}, 50);
  EXPECT_EQ(vehicle.position(), sim::Vec3{}) << "it has not taken off";
  hold({Order::Kind::take_off}, 800);
  EXPECT_TRUE(vehicle.telemetry().airborne);
  EXPECT_NEAR(length(vehicle.velocity()), 0.05, 1e-3);
  hold({Order::Kind::move, {.forward = 2}}, 10);
  EXPECT_NEAR(length(vehicle.velocity()), 0.05, 1e-3);
  hold({Order::Kind::move, {.forward = 2}}, 25);
  EXPECT_NEAR(vehicle.velocity().y, 2 * (1 - std::exp(-1)), 0.051);
  hold({Order::Kind::land}, 400);
  EXPECT_FALSE(vehicle.telemetry().airborne);
}

TEST(Flight, NoDecisionOfASlowModelUsesAnOldFrame) {
  const Mission mission = corridor({"safety.seconds=3", "policy.speed=0"});
  const Model model = constant_model(5);
  SimLink link(mission, 1);
  Autopilot autopilot(mission.make_policy(0), &model, {.threads = 1});
  std::vector<double> ages;
  const auto note_age = [&](const Moment& moment) { ages.push_back(moment.time - moment.frame_time); };
  EXPECT_EQ(fly(link, autopilot, mission.limits, stepped_pace(0.1), {.on_moment = note_age}), Fault::time_limit);
  EXPECT_GT(ages.size(), 60);
  EXPECT_THAT(ages, testing::Each(testing::AllOf(testing::Gt(0.099), testing::Lt(0.15))));
}

TEST(Flight, InRealTimeTheLoopOutlivesAStalledPolicy) {
  std::promise<void> held;
  struct Stalls : Policy {
    Command step(std::span<const float> /*outputs*/, const Telemetry& telemetry, double /*time*/) override {
      if (telemetry.airborne) until.wait();
      return {};
    }
    std::future<void> until;
  };
  auto policy = std::make_unique<Stalls>();
  policy->until = held.get_future();
  const Mission mission = corridor({"safety.hold_seconds=0", "safety.inference_timeout=1"});
  SimLink link(mission, 1);
  Autopilot autopilot(std::move(policy), nullptr, {});
  const auto release = [&](FlightState state, Fault) {
    if (state == FlightState::landed) held.set_value();
  };
  EXPECT_EQ(fly(link, autopilot, mission.limits, real_pace(), {.on_state = release}), Fault::stalled_inference);
}

TEST(Flight, TheExpertSucceedsWhereBlindPilotsAndHoveringFail) {
  const auto outcomes = [](std::vector<std::string> settings, int threads) {
    settings.insert(settings.end(), {"safety.seconds=60", "sim.least_cells=20"});
    const Mission mission = corridor(settings);
    std::vector<std::pair<std::string, double>> results;
    for (const Episode& episode : fly_episodes(mission, nullptr, {.count = 3, .threads = threads}))
      results.emplace_back(episode.outcome(mission.rehearsal), episode.track.distance);
    return results;
  };
  using testing::_, testing::Each, testing::Pair;
  const auto expert = outcomes({"policy.type=expert"}, 1);
  EXPECT_THAT(expert, Each(Pair("success", _)));
  EXPECT_EQ(outcomes({"policy.type=expert"}, 2), expert);
  EXPECT_THAT(outcomes({"policy.type=straight"}, 2), Each(Pair(testing::StartsWith("hit"), _)));
  EXPECT_THAT(outcomes({"policy.type=random"}, 2), Each(Pair(testing::StartsWith("hit"), _)));
  EXPECT_THAT(outcomes({"policy.type=expert", "policy.speed=0.1"}, 2), Each(Pair("too slow", _)));
}

TEST(Flight, AModelThatDoesNotFitOrGivesNanNeverTakesOff) {
  const Model other = constant_model(0, {"left", "middle", "right"}), broken = constant_model(NAN);
  EXPECT_THAT([&] { fly_episodes(corridor({}), &other, {}); }, RefusedWith("needs the output centre", "middle"));
  EXPECT_THAT([&] { fly_episodes(corridor({}), nullptr, {}); }, RefusedWith("--model"));
  EXPECT_THAT([&] { corridor({"safety.celing=3"}); }, RefusedWith("safety.celing", "'ceiling'"));
  const Episode episode = fly_episodes(corridor({"sim.decision_seconds=0.2"}), &broken, {})[0];
  EXPECT_EQ(episode.ended_by, Fault::bad_outputs);
  EXPECT_EQ(episode.track.seconds, 0);

  Model model = constant_model(5);
  model.frame_aspect = 16 / 9.0;
  EXPECT_THAT([&] { fly_episodes(corridor({"camera.lens=tello"}), &model, {}); }, RefusedWith("camera.lens", "1.33"));
  const Episode slow = fly_episodes(corridor({"sim.decision_seconds=0.3"}), &model, {})[0];
  EXPECT_EQ(slow.ended_by, Fault::stalled_inference);
  EXPECT_EQ(slow.track.seconds, 0);
}

TEST(Flight, APilotWhoLandsEndsEveryEpisode) {
  const auto land = [] { return std::optional(PilotInput{PilotInput::Kind::land}); };
  EXPECT_EQ(
      fly_episodes(corridor({"policy.type=expert"}), nullptr, {.count = 2, .real_time = true, .pilot = land}).size(),
      1);
}

TEST(Flight, ShuffledFramesShowOtherPlaces) {
  for (const bool shuffled : {false, true}) {
    SimLink link(corridor({shuffled ? "sim.shuffle_frames=true" : "sim.shuffle_frames=false"}), 1);
    const Image first(link.frame()), second(link.frame());
    double difference = 0;
    for (size_t i = 0; i < first.pixels().size(); ++i) difference += std::abs(first.pixels()[i] - second.pixels()[i]);
    EXPECT_EQ(difference / static_cast<double>(first.pixels().size()) > 8, shuffled);
  }
}

TEST(Recorder, EachFlightIsANewSequenceAndOutputsAreNoLabels) {
  const TempFolder folder;
  const Model model = constant_model(5);
  int polls = 0;
  const auto pilot = [&] {
    return ++polls % 650 > 500 ? std::optional(PilotInput{.command = {.yaw_rate = 0.5F}}) : std::nullopt;
  };
  for (int i = 0; i < 2; ++i)
    fly_episodes(corridor({"safety.seconds=3", "policy.speed=0"}), &model, {.record = folder.path(), .pilot = pilot});
  const Dataset sent = read_dataset({folder.path()}, {{"sent.forward"}, {"pilot.yaw_rate"}}, 0);
  EXPECT_NE(sent.train.front().sequence, sent.train.back().sequence);
  EXPECT_TRUE(fs::exists(sent.train.back().image));
  EXPECT_TRUE(std::isnan(sent.train.front().labels[1]));
  EXPECT_TRUE(std::ranges::any_of(sent.train, [](const Sample& sample) { return sample.labels[1] == 0.5F; }));
  EXPECT_THAT([&] { read_dataset({folder.path()}, {{"centre", LabelSpec::Kind::flag}}); },
              RefusedWith("output.centre"));
  EXPECT_FALSE(read_file(folder / "flight_0001/000005.jpg") == read_file(folder / "flight_0002/000005.jpg"));
}

TEST(Recorder, APowerCutCostsOnlyWhatWasBeingWritten) {
  const TempFolder folder;
  const Image frame(8, 8, 3);
  Recorder flown(folder.path(), {}, true);
  const Recorder never_flown(folder.path(), {}, true);
  for (int i = 0; i < 3; ++i) flown.add({.frame = frame, .order = {Order::Kind::move}});
  flown.finish();
  fs::resize_file(flown.folder() / "labels.csv", fs::file_size(flown.folder() / "labels.csv") - 9);
  const Dataset dataset = read_dataset({folder.path()}, {{"sent.forward"}}, 0);
  EXPECT_EQ(dataset.train.size(), 2);
  ASSERT_EQ(dataset.skipped.size(), 1);
  EXPECT_THAT(dataset.skipped[0].reason, testing::HasSubstr("cut short"));
}

TEST(Recorder, AFullDiskEndsTheRecordingAndNotTheFlight) {
  const TempFolder folder;
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{1000, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const Episode episode =
      fly_episodes(corridor({"policy.type=expert", "safety.seconds=5"}), nullptr, {.record = folder.path()})[0];
  write_file(folder / "log", "whole\n");
  EXPECT_THROW(append_file(folder / "log", std::string(2000, 'x')), Error);
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(episode.ended_by, Fault::time_limit);
  EXPECT_THAT(episode.recording_failure, testing::HasSubstr("cannot write"));
  EXPECT_EQ(read_file(folder / "log"), "whole\n");
}

TEST(Recorder, GivesUpRatherThanWaitForASlowDisk) {
  const TempFolder folder;
  Recorder recorder(folder.path(), {}, false);
  const Image frame(8, 8, 3);
  constexpr size_t offered = 100'000;
  for (size_t i = 0; i < offered; ++i) recorder.add({.frame = frame});
  EXPECT_THAT(recorder.finish(), testing::HasSubstr("cannot keep up"));
  EXPECT_EQ(list_images(recorder.folder()).size() + 1,
            std::ranges::count(read_file(recorder.folder() / "labels.csv"), '\n'));
}

}  // namespace
}  // namespace tercel
