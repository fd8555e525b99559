#pragma once

#include "data/pose.h"
#include "train/metrics.h"

namespace tercel {

// The angle of the turn from one orientation to the other, or to the nearest that looks the same: 0 to 180 degrees.
double degrees_between(const Quaternion& a, const Quaternion& b, Head::Symmetry symmetry);

// The sample at that place in the outcomes.
Pose labelled_pose(const Outcomes& outcomes, size_t index);
Pose predicted_pose(const Head& head, const Outcomes& outcomes, size_t index);

// docs/training.md defines the metrics. The constant guess is the mean box in the commonest cell.
Score score_poses(const Head& head, const Outcomes& outcomes);

}  // namespace tercel
