#include "deploy/simulated/sim_link.h"

#include "data/sim/corridor/corridor_data.h"
#include "data/sim/expert.h"

namespace tercel {
namespace {

constexpr double step_seconds = 0.01;
constexpr double frame_seconds = 1.0 / 30;

sim::Vehicle place_vehicle(const sim::Corridor& corridor, Random random) {
  std::vector<sim::Passage> passages = corridor.plan.passages;
  random.shuffle(passages);
  const auto nobody_near = [&](const sim::Passage& passage) {
    return std::ranges::none_of(corridor.world.walkers, [&](const sim::Walker& walker) {
      return length(walker.position() - passage.from) < 1.5F;
    });
  };
  const auto clear = std::ranges::find_if(passages, nobody_near);
  const sim::Passage& start = clear == passages.end() ? passages.front() : *clear;
  const sim::Vec3 way = start.to - start.from;
  const float yaw = std::atan2(way.y, way.x) + sim::radians(random.uniform(-10, 10));
  const sim::VehicleModel model{.take_off_height = random.uniform(sim::lowest_view, sim::highest_view)};
  return {model, start.from, yaw, random.fork("drift")};
}

class CalledPolicy final : public Policy {
 public:
  explicit CalledPolicy(std::function<Command()> call) : call_(std::move(call)) {}
  Command step(std::span<const float> /*outputs*/, const Telemetry& /*telemetry*/, double /*time*/) override {
    return call_();
  }

 private:
  std::function<Command()> call_;
};

}  // namespace

SimLink::SimLink(const Mission& mission, uint64_t seed)
    : shuffles_(mission.rehearsal.shuffle_frames),
      random_(Random(seed).fork("flight")),
      corridor_(seed, {.walkers = mission.rehearsal.walkers}),
      vehicle_(place_vehicle(corridor_, random_.fork("start"))),
      camera_(mission.lens, random_.fork("camera")),
      eye_(vehicle_.camera(sim::camera_tilt)) {}

std::optional<Telemetry> SimLink::poll(double now) {
  const std::scoped_lock lock(mutex_);
  while (!ended() && static_cast<double>(steps_ + 1) * step_seconds <= now + 1e-9) step();
  return vehicle_.telemetry();
}

void SimLink::send(const Order& order) {
  under_way_ = order.kind == Order::Kind::move;
  vehicle_.send(order);
}

void SimLink::step() {
  const double time = static_cast<double>(++steps_) * step_seconds;
  vehicle_.step(step_seconds);
  const sim::Vec3 position = vehicle_.position();
  if (time >= static_cast<double>(frames_ + 1) * frame_seconds) {
    ++frames_;
    frame_time_ = time;
    corridor_.world.step(frame_seconds, position);
    eye_ = vehicle_.camera(sim::camera_tilt);
  }
  // Coming down on a table is a landing.
  const sim::Clearance clearance =
      corridor_.world.clearance({position.x, position.y, under_way_ ? position.z : std::max(position.z, 1.0F)});
  if (clearance.distance < vehicle_.model().radius) track_.hit = clearance.nearest;
  if (!under_way_) return;

  const float speed = std::hypot(vehicle_.velocity().x, vehicle_.velocity().y);
  track_.seconds += step_seconds;
  track_.distance += speed * step_seconds;
  track_.cells.emplace(std::floor(position.x), std::floor(position.y));
  if (steps_ % 10 == 0 || ended()) track_.points.push_back({track_.seconds, position, speed, vehicle_.yaw_rate()});
}

ImageView SimLink::frame() {
  sim::Frame eye = eye_;
  if (shuffles_) {
    const sim::View elsewhere = sim::random_view(corridor_, random_);
    eye = sim::Frame::at(elsewhere.position, elsewhere.yaw, sim::camera_tilt);
  }
  // The lens is a little above the feet.
  eye.origin.z = std::max(eye.origin.z, 0.05F);
  return camera_.capture(corridor_.world, eye);
}

std::unique_ptr<Policy> SimLink::expert(double speed, double yaw_rate) {
  return std::make_unique<CalledPolicy>([this, speed, most = static_cast<float>(yaw_rate)] {
    const std::scoped_lock lock(mutex_);
    Command command =
        sim::expert_command(corridor_.world, vehicle_.position(), vehicle_.yaw(), static_cast<float>(speed));
    command.yaw_rate = std::clamp(command.yaw_rate, -most, most);
    return command;
  });
}

}  // namespace tercel
