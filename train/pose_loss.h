#pragma once

#include "core/io/model.h"

namespace tercel {

// The loss of each sample, [batch, 1]. `grid` is a pose head's output, and `labels` is [batch, 10] as a Pose orders
// them, with the box in fractions. Every cell pays for its confidence, and the cell that holds the box's centre also
// for the box, the quaternion and the scale.
Tensor pose_loss(Tensor grid, Tensor labels, Head::Symmetry symmetry);

}  // namespace tercel
