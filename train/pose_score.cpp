#include "train/pose_score.h"

#include <numbers>

#include "core/program.h"
#include "deploy/predict/decode.h"
#include "train/pose_loss.h"

namespace tercel {
namespace {

constexpr float least_iou = 0.5F;

// Of the values that are not NaN.
struct Mean {
  double sum = 0, count = 0;

  void add(double value) {
    if (std::isnan(value)) return;
    sum += value;
    ++count;
  }
  double value() const { return ratio(sum, count); }
};

// The lifting paper's measure: the angle between the quaternions themselves, which is half of the turn.
double quaternion_degrees(const Quaternion& a, const Quaternion& b, Head::Symmetry symmetry) {
  double nearest = symmetry == Head::Symmetry::none ? a.dot(b) : std::abs(a.dot(b));
  if (symmetry == Head::Symmetry::half_turn) nearest = std::max<double>(nearest, std::abs(a.half_turned().dot(b)));
  return std::acos(std::clamp(nearest, -1.0, 1.0)) * 180 / std::numbers::pi;
}

std::vector<double> sample_losses(const Head& head, const Outcomes& outcomes) {
  const int64_t count = std::ssize(outcomes.samples);
  const Array grids({count, outcomes.rows, outcomes.columns, head.width()}, outcomes.outputs);
  const Array labels({count, Pose::label_count}, outcomes.truths);
  Graph graph;
  const Tensor grid_input = graph.input("grids", grids.shape());
  graph.output("losses", pose_loss(grid_input, graph.input("labels", labels.shape()), head.symmetry));
  Program program = compile(graph, {.threads = 1});
  program.set("grids", grids);
  program.set("labels", labels);
  program.run();
  const std::span losses = program.output("losses").as();
  return {losses.begin(), losses.end()};
}

Score measure(const Head& head, const Outcomes& outcomes) {
  Score result{.sample_losses = sample_losses(head, outcomes)};
  Mean loss, iou, precision, recall, false_alarms, angle, paper_angle, scale;
  for (size_t i = 0; i < outcomes.samples.size(); ++i) {
    const Pose truth = labelled_pose(outcomes, i), said = predicted_pose(head, outcomes, i);
    const bool hit = truth.found() && said.found() && said.box.iou(truth.box) >= least_iou;
    loss.add(result.sample_losses[i]);
    if (said.found()) precision.add(hit);
    if (!truth.found()) {
      false_alarms.add(said.found());
      continue;
    }
    recall.add(hit);
    iou.add(said.box.iou(truth.box));
    angle.add(degrees_between(truth.orientation, said.orientation, head.symmetry));
    paper_angle.add(quaternion_degrees(truth.orientation, said.orientation, head.symmetry));
    scale.add(std::abs(said.scale - truth.scale));
  }
  result.metrics = {
      {"loss", loss.value()}, {"iou", iou.value()}, {"precision", precision.value()}, {"recall", recall.value()}};
  // An error of 0 where there was nothing to compare would read as a perfect score.
  for (const auto& [name, error] : {std::pair{"false_alarms", false_alarms},
                                    {"angle_error", angle},
                                    {"quaternion_error", paper_angle},
                                    {"scale_error", scale}}) {
    if (error.count > 0) result.metrics.push_back({name, error.value()});
  }
  return result;
}

float logit(double share) {
  const double kept = std::clamp(share, 1e-6, 1 - 1e-6);
  return static_cast<float>(std::log(kept / (1 - kept)));
}

Outcomes constant_guess(Outcomes outcomes) {
  std::vector<double> centres(static_cast<size_t>(outcomes.rows) * outcomes.columns);
  std::array<Mean, Head::pose_channels> means;
  for (size_t i = 0; i < outcomes.samples.size(); ++i) {
    const auto [present, box, turn, scale] = labelled_pose(outcomes, i);
    if (present == 0) continue;
    const auto cell = [](float from, float to, int cells) {
      return std::clamp(static_cast<int>((from + to) / 2 * static_cast<float>(cells)), 0, cells - 1);
    };
    ++centres[cell(box.y1, box.y2, outcomes.rows) * outcomes.columns + cell(box.x1, box.x2, outcomes.columns)];
    const std::array values{box.y2 - box.y1, box.x2 - box.x1, 0.5F, 0.5F, 1.0F, turn.w, turn.x, turn.y, turn.z, scale};
    for (size_t channel = 0; channel < means.size(); ++channel) means[channel].add(values[channel]);
  }
  for (size_t i = 0; i < outcomes.outputs.size(); ++i) {
    const size_t channel = i % means.size();
    const double value = channel == pose_confidence
                             ? centres[i / means.size() % centres.size()] / static_cast<double>(outcomes.samples.size())
                             : means[channel].value();
    outcomes.outputs[i] = channel < pose_quaternion ? logit(value) : static_cast<float>(value);
  }
  return outcomes;
}

}  // namespace

double degrees_between(const Quaternion& a, const Quaternion& b, Head::Symmetry symmetry) {
  return 2 * quaternion_degrees(a, b, symmetry == Head::Symmetry::none ? Head::Symmetry::sign : symmetry);
}

Pose labelled_pose(const Outcomes& outcomes, size_t index) {
  return Pose::from_labels(std::span(outcomes.truths).subspan(index * Pose::label_count));
}

Pose predicted_pose(const Head& head, const Outcomes& outcomes, size_t index) {
  OutputMap grid{{}, outcomes.rows, outcomes.columns, Head::pose_channels};
  grid.values = std::span(outcomes.outputs).subspan(index * grid.size(), grid.size());
  return likeliest_pose(head, grid);
}

Score score_poses(const Head& head, const Outcomes& outcomes) {
  Score result = measure(head, outcomes);
  result.baseline = measure(head, constant_guess(outcomes)).metrics;
  return result;
}

}  // namespace tercel
