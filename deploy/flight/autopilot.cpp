#include "deploy/flight/autopilot.h"

#include <cmath>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tercel {
namespace {

// Training never showed a sequence model a window with a gap in it, so after one it starts anew.
constexpr double longest_gap_seconds = 0.5;

std::string described(const std::string& label, Head::Type type) {
  return label + " (" + Head::type_names()[static_cast<size_t>(type)] + ")";
}

std::pair<size_t, size_t> find_source(const Need& need, const std::vector<Head>& heads) {
  std::vector<std::string> offered;
  for (size_t head = 0; head < heads.size(); ++head) {
    if (heads[head].is_map()) continue;
    const std::vector<std::string>& columns = heads[head].columns();
    for (size_t column = 0; column < columns.size(); ++column) {
      if (columns[column] == need.label && heads[head].type == need.type) return {head, column};
      offered.push_back(described(columns[column], heads[head].type));
    }
  }
  throw InputError("the mission's policy needs the output {}, and the model has {}", described(need.label, need.type),
                   offered.empty() ? "only maps" : join(offered));
}

}  // namespace

Autopilot::Autopilot(std::unique_ptr<Policy> policy, const Model* model, const PredictorOptions& options)
    : policy_(std::move(policy)), needs_(policy_->needs()), outputs_(needs_.size()) {
  if (needs_.empty()) return;
  if (!model) throw InputError("the mission's policy needs a model; name one with --model");
  const Predictor& predictor = predictor_.emplace(*model, options);
  for (const Need& need : needs_) sources_.push_back(find_source(need, predictor.heads()));
}

Decision Autopilot::decide(const ImageView& frame, double frame_time, const Telemetry& telemetry) noexcept {
  Decision decision{.frame_time = frame_time};
  try {
    if (predictor_) {
      if (frame_time - std::exchange(last_frame_time_, frame_time) > longest_gap_seconds) predictor_->reset();
      predictor_->predict(frame);
      for (size_t i = 0; i < sources_.size(); ++i)
        outputs_[i] = predictor_->output(sources_[i].first)[sources_[i].second];
      const std::span pixels = predictor_->pixels(0);
      decision.picture = std::hash<std::string_view>()({reinterpret_cast<const char*>(pixels.data()), pixels.size()});
    }
    // A NaN would stay in the policy's filters for good.
    decision.valid = std::ranges::all_of(outputs_, [](float value) { return std::isfinite(value); });
    if (decision.valid) decision.command = policy_->step(outputs_, telemetry, frame_time);
  } catch (const std::exception&) {
    decision.valid = false;
  }
  return decision;
}

}  // namespace tercel
