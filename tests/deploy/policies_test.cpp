#include "deploy/policies/policy.h"
#include "tests/support/support.h"

namespace tercel {
namespace {

Config options() { return Config::parse(R"({"speed": 1, "yaw_rate": 1})", "policy"); }

// Feeds the same outputs for `seconds`, at `rate` frames a second.
struct Feeder {
  Command feed(const std::vector<float>& outputs, double seconds, double rate = 30) {
    Command command;
    for (int i = 0; i < std::lround(seconds * rate); ++i) command = policy->step(outputs, {}, time += 1 / rate);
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

TEST(Policies, LanesEasesAwayFromAWallAndNeverTurnsBackInACorner) {
  Feeder lanes{lanes_policy(options())};
  const Command beside_wall = lanes.feed({0, 1, 1}, 1);
  EXPECT_TRUE(beside_wall.forward > 0 && beside_wall.left < 0 && beside_wall.yaw_rate < 0);
  const Command blocked = lanes.feed({0, 0, 1}, 1);
  EXPECT_TRUE(blocked.forward == 0 && blocked.yaw_rate < 0);
  lanes.feed({1, 1, 0}, 0.1);
  EXPECT_LT(lanes.feed({1, 0, 0}, 0.1).yaw_rate, 0);
}

}  // namespace
}  // namespace tercel
