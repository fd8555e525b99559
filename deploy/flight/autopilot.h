#pragma once

#include <optional>

#include "deploy/flight/safety.h"
#include "deploy/policies/policy.h"
#include "deploy/predict/predictor.h"

namespace tercel {

// From a frame to a decision: the predictor, then the policy.
class Autopilot {
 public:
  // Refuses a model that lacks what the policy needs. A blind policy takes no model.
  Autopilot(std::unique_ptr<Policy> policy, const Model* model, const PredictorOptions& options);

  bool looks() const { return predictor_.has_value(); }
  // Never throws: a failure gives a decision that is not valid.
  Decision decide(const ImageView& frame, double frame_time, const Telemetry& telemetry) noexcept;

  // What the last decision was made from.
  const std::vector<Need>& needs() const { return needs_; }
  std::span<const float> outputs() const { return outputs_; }

 private:
  std::unique_ptr<Policy> policy_;
  std::vector<Need> needs_;
  std::optional<Predictor> predictor_;
  std::vector<std::pair<size_t, size_t>> sources_;  // for each need, its head and its column
  std::vector<float> outputs_;
  double last_frame_time_ = 0;
};

}  // namespace tercel
