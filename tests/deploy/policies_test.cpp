#include <set>

#include "data/sim/corridor/corridor.h"
#include "data/sim/free_space.h"
#include "data/sim/vehicle.h"
#include "deploy/policies/policy.h"
#include "deploy/policies/reckoning.h"
#include "tests/support/support.h"

namespace tercel {
namespace {

Config options() { return Config::parse(R"({"speed": 1, "yaw_rate": 1})", "policy"); }

// Feeds the same outputs for `seconds`, at `rate` frames a second.
struct Feeder {
  Command feed(const std::vector<float>& outputs, double seconds, double rate = 30) {
    Command command;
    for (int i = 0; i < std::lround(seconds * rate); ++i)
      command = policy->step(outputs, {.airborne = true}, time += 1 / rate);
    return command;
  }
  std::unique_ptr<Policy> policy;
  double time = 0;
};

TEST(Policies, PmtdFollowsItsPaper) {
  Feeder pmtd{pmtd_policy(options())};
  EXPECT_NEAR(pmtd.feed({0.9F, 0.9F, 0.9F}, 1 / 30.0).forward, 0.7 * 0.9, 1e-6);
  EXPECT_NEAR(pmtd.feed({0.4F, 0.9F, 0.6F}, 1).forward, 0.5, 1e-6);
  const Command turning = pmtd.feed({0.1F, 0.4F, 0.3F}, 1);
  EXPECT_NEAR(turning.forward, 0, 1e-6);
  EXPECT_NEAR(turning.yaw_rate, -1, 1e-6);
  EXPECT_NEAR(pmtd.feed({0.9F, 0.4F, 0.3F}, 1).yaw_rate, -1, 1e-6) << "a turn lasts until the centre is free";
}

TEST(Policies, DronetStopsAndCanStartAgain) {
  Feeder dronet{dronet_policy(options())};
  EXPECT_NEAR(dronet.feed({3, 0.2F}, 2).yaw_rate, 1, 1e-6);
  EXPECT_EQ(dronet.feed({0, 0.8F}, 2).forward, 0);
  EXPECT_NEAR(dronet.feed({0, 0.2F}, 2).forward, 0.8, 1e-6);
}

TEST(Policies, FiltersGoByTimeAndNotByFrames) {
  const auto speed_at = [](double rate) {
    Feeder dronet{dronet_policy(options())};
    dronet.feed({0, 1}, 1, rate);
    return dronet.feed({0, 0}, 0.2, rate).forward;
  };
  for (const double rate : {10, 30, 50}) EXPECT_NEAR(speed_at(rate), 1 - std::pow(0.7, 6), 1e-6);
}

TEST(DeadReckoning, FollowsCommandsAndKnowsWhereTheFrameLooked) {
  DeadReckoning pose(0.5);
  for (int i = 0; i <= 1000; ++i) pose.advance({.forward = 2, .yaw_rate = 1}, i * 1e-3);
  EXPECT_NEAR(pose.x(), 2 * std::sin(1), 2e-3);
  EXPECT_NEAR(pose.y(), 2 - 2 * std::cos(1), 2e-3);
  EXPECT_NEAR(pose.yaw_in_frame(), 0.5, 1e-3);
}

TEST(Policies, LanesNeverFliesAtWhatIsBlockedAndTurnsToTheFreeSide) {
  for (const float left : {0, 1}) {
    Feeder lanes{lanes_policy(options(), lens_named("bebop"))};
    EXPECT_GT(lanes.feed({0, 1, 0}, 1).forward, 0.9);
    const Command blocked = lanes.feed({left, 0, 1 - left}, 0.1);
    EXPECT_LE(blocked.forward, 0);
    EXPECT_GT(blocked.yaw_rate * (2 * left - 1), 0);
  }
}

// With the true labels in place of a network's, so that this tests the policy alone.
TEST(Policies, LanesExploresABuildingUnharmed) {
  const Lens lens = lens_named("bebop");
  for (uint64_t seed = 0; seed < 2; ++seed) {
    const sim::Corridor corridor(seed, {.walkers = 0});
    // A decision adds 0.1 s to the link's latency.
    sim::Vehicle vehicle({.latency = 0.2F}, corridor.plan.passages[0].from, 0, Random(seed));
    const auto policy = lanes_policy(Config::parse(R"({"speed": 1, "yaw_rate": 2})", "policy"), lens);
    vehicle.send({Order::Kind::take_off});
    std::set<std::pair<int, int>> cells;
    for (int step = 0; step < 1200; ++step) {
      for (int i = 0; i < 5; ++i) vehicle.step(0.02F);
      if (!vehicle.telemetry().airborne) continue;
      std::array<float, 3> free = sim::room_ahead(corridor.world, vehicle.position(), vehicle.yaw(), lens);
      for (float& part : free) part = 1 / (1 + std::exp(16 * (1 - part)));
      vehicle.send({Order::Kind::move, policy->step(free, vehicle.telemetry(), step * 0.1)});
      ASSERT_GT(corridor.world.clearance(vehicle.position()).distance, vehicle.model().radius) << seed;
      cells.emplace(vehicle.position().x, vehicle.position().y);
    }
    EXPECT_GT(cells.size(), 40) << seed;
  }
}

}  // namespace
}  // namespace tercel
