#include "train/schedule.h"

#include <numbers>

namespace tercel {

Tensor Schedules::add(Graph graph, const std::string& name, Curve curve) {
  curves_.emplace_back(name, std::move(curve));
  return graph.input(name, {});
}

void Schedules::write(Program& program, const Progress& progress) const {
  for (const auto& [name, curve] : curves_) program.input(name).as()[0] = static_cast<float>(curve(progress));
}

LearningRate LearningRate::read(const Config& train) {
  LearningRate rate;
  rate.peak = train.get("learning_rate", rate.peak, {.low = 0});
  rate.shape = static_cast<Shape>(train.choice("schedule", {"constant", "cosine", "polynomial", "inverse_time"}));
  rate.warmup_epochs = train.get("warmup_epochs", rate.warmup_epochs, {.low = 0});
  rate.final_share = train.get("final_rate_share", rate.final_share, {0, 1});
  rate.power = train.get("polynomial_power", rate.power, {.low = 0});
  rate.decay = train.get("inverse_time_decay", rate.decay, {.low = 0});
  return rate;
}

double LearningRate::operator()(const Progress& run) const {
  const Progress progress = run.in_stage();
  const auto step = static_cast<double>(progress.step);
  const double warmup = std::round(warmup_epochs * static_cast<double>(progress.steps_per_epoch));
  if (step < warmup) return peak * (step + 1) / warmup;
  const double done =
      std::min((step - warmup) / std::max(static_cast<double>(progress.total_steps()) - warmup, 1.0), 1.0);
  const auto falling = [&](double left) { return peak * (final_share + (1 - final_share) * left); };
  switch (shape) {
    case Shape::cosine: return falling((1 + std::cos(std::numbers::pi * done)) / 2);
    case Shape::polynomial: return falling(std::pow(1 - done, power));
    case Shape::inverse_time: return peak / (1 + decay * (step - warmup));
    default: return peak;
  }
}

}  // namespace tercel
