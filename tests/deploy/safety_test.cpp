#include "deploy/flight/safety.h"

#include <cmath>

#include "tests/support/support.h"

namespace tercel {
namespace {

using enum FlightState;

constexpr Command cruise{.forward = 1};

// A healthy aircraft and autopilot on a stepped clock, until a test breaks something.
class SafetyTable : public testing::Test {
 protected:
  void run(double seconds) {
    for (const int last = tick + static_cast<int>(std::lround(seconds * 100)); tick < last; ++tick) {
      if (link_up) safety.on_telemetry(telemetry, now());
      if (video_up && tick % 3 == 0) safety.on_frame(frame_time = now());
      if (deciding && frame_time == now())
        safety.on_decision({now() - lateness, command, valid, frozen ? 0 : tick}, now());
      order = safety.step(now());
    }
  }
  double now() const { return tick / 100.0; }

  void mend() {
    link_up = video_up = deciding = valid = true;
    frozen = false;
    lateness = 0;
    command = cruise;
  }

  void take_off() {
    run(1.6);
    ASSERT_EQ(order.kind, Order::Kind::take_off);
    telemetry = {.height = 1, .airborne = true};
    run(1);
    ASSERT_EQ(order.command, cruise);
  }

  // It hovers within `deadline`, stays so when the fault clears, and lands after the hold.
  void expect_hold_then_landing(Fault fault, double deadline) {
    run(deadline + 0.05);
    EXPECT_EQ(safety.state(), holding);
    EXPECT_EQ(safety.fault(), fault);
    mend();
    run(4.5);
    EXPECT_EQ(order.kind, Order::Kind::move);
    EXPECT_EQ(order.command, Command{});
    run(0.6);
    expect_landing(fault);
  }

  void expect_landing(Fault fault) {
    EXPECT_EQ(order.kind, Order::Kind::land);
    EXPECT_EQ(safety.fault(), fault);
    telemetry = {};
    run(1.1);
    EXPECT_EQ(safety.state(), landed);
    EXPECT_EQ(order.kind, Order::Kind::idle);
  }

  Safety safety{{.seconds = 60}};
  Telemetry telemetry;
  Command command = cruise;
  Order order;
  int tick = 0;
  double frame_time = -1, lateness = 0;
  bool link_up = true, video_up = true, deciding = true, valid = true, frozen = false;
};

TEST_F(SafetyTable, ACommandExpiresToAHover) {
  take_off();
  deciding = false;
  run(0.2);
  EXPECT_EQ(order.command, cruise);
  run(0.08);
  EXPECT_EQ(order.command, Command{});
  deciding = true;
  run(0.05);
  EXPECT_EQ(order.command, cruise);
}

TEST_F(SafetyTable, StaleVideo) {
  take_off();
  video_up = false;
  expect_hold_then_landing(Fault::stale_video, 0.5);
}

TEST_F(SafetyTable, FrozenVideo) {
  take_off();
  frozen = true;
  expect_hold_then_landing(Fault::frozen_video, 1);
}

TEST_F(SafetyTable, StalledInference) {
  take_off();
  deciding = false;
  expect_hold_then_landing(Fault::stalled_inference, 0.5);
}

TEST_F(SafetyTable, DecisionsFromOldFrames) {
  take_off();
  lateness = 0.6;
  expect_hold_then_landing(Fault::stalled_inference, 0);
}

TEST_F(SafetyTable, NanOutputs) {
  take_off();
  valid = false;
  expect_hold_then_landing(Fault::bad_outputs, 0);
}

TEST_F(SafetyTable, NanCommand) {
  take_off();
  command.yaw_rate = NAN;
  expect_hold_then_landing(Fault::bad_outputs, 0);
}

TEST_F(SafetyTable, LostLink) {
  take_off();
  link_up = false;
  expect_hold_then_landing(Fault::lost_link, 1);
}

TEST_F(SafetyTable, LowBatteryLandsEvenAPilot) {
  take_off();
  safety.on_pilot({}, now());
  telemetry.battery = 0.19F;
  run(0.01);
  expect_landing(Fault::low_battery);
}

TEST_F(SafetyTable, AboveTheCeilingItSinks) {
  take_off();
  command.up = 1;
  telemetry.height = 2.1F;
  run(0.05);
  EXPECT_LT(order.command.up, 0);
  telemetry.height = 1.9F;
  run(0.01);
  EXPECT_EQ(order.command.up, 1);
}

TEST_F(SafetyTable, TimeLimit) {
  take_off();
  run(58.9);
  EXPECT_EQ(order.command, cruise);
  run(0.2);
  expect_landing(Fault::time_limit);
}

TEST_F(SafetyTable, ATakeOffThatNeverEndsLands) {
  run(16.6);
  expect_landing(Fault::failed_take_off);
}

TEST_F(SafetyTable, APilotWhoStepsInDuringTheTakeOffGetsControlAfterIt) {
  run(2);
  safety.on_pilot({}, now());
  safety.on_pilot({PilotInput::Kind::resume}, now());
  run(1);
  EXPECT_EQ(order.kind, Order::Kind::take_off);
  telemetry = {.height = 2.1F, .airborne = true};
  safety.on_pilot({.command = {.left = 1, .up = 1}}, now());
  run(0.01);
  EXPECT_TRUE(order.command.left == 1 && order.command.up < 0) << "the ceiling holds for a pilot too";
  run(60.1);
  expect_landing(Fault::time_limit);
}

TEST_F(SafetyTable, ALostLinkLandsEvenAPilot) {
  take_off();
  safety.on_pilot({}, now());
  link_up = false;
  run(5.9);
  EXPECT_EQ(safety.state(), manual);
  run(0.2);
  link_up = true;
  expect_landing(Fault::lost_link);
}

TEST_F(SafetyTable, ThePilotsTakeOverIsLatchedAndExpires) {
  take_off();
  safety.on_pilot({.command = {.left = 0.5F}}, now());
  run(0.01);
  EXPECT_EQ(order.command, Command{.left = 0.5F});
  video_up = false;
  run(10);
  EXPECT_EQ(order.kind, Order::Kind::move);
  EXPECT_EQ(order.command, Command{});
  safety.on_pilot({PilotInput::Kind::resume}, now());
  EXPECT_EQ(safety.state(), manual) << "the autopilot has no video";
  video_up = true;
  run(1);
  EXPECT_EQ(order.command, Command{});
  safety.on_pilot({PilotInput::Kind::resume}, now());
  run(0.01);
  EXPECT_EQ(order.command, cruise);
  safety.on_pilot({PilotInput::Kind::land}, now());
  run(0.01);
  expect_landing(Fault::pilot);
}

TEST_F(SafetyTable, NothingTakesOffUntilAllIsSound) {
  const std::vector<std::pair<std::function<void()>, Fault>> faults{
      {[&] { link_up = false; }, Fault::lost_link},  {[&] { video_up = false; }, Fault::stale_video},
      {[&] { frozen = true; }, Fault::frozen_video}, {[&] { deciding = false; }, Fault::stalled_inference},
      {[&] { valid = false; }, Fault::bad_outputs},  {[&] { telemetry.battery = 0.1F; }, Fault::low_battery}};
  for (const auto& [spoil, fault] : faults) {
    safety = Safety({});
    tick = 0;
    mend();
    spoil();
    while (now() < 17) {
      run(0.01);
      ASSERT_EQ(order.kind, Order::Kind::idle);
    }
    EXPECT_EQ(safety.state(), landed);
    EXPECT_EQ(safety.fault(), fault);
  }
}

}  // namespace
}  // namespace tercel
