#pragma once

#include "core/io/model.h"
#include "data/image/preprocess.h"
#include "data/pose.h"
#include "deploy/predict/output_map.h"

// From the outputs of segmentation and pose heads to what they say.

namespace tercel {

// Each pixel's likeliest class, once the logits have been resized bilinearly to that size.
Image likeliest_classes(const OutputMap& logits, int width, int height);
// The same over a whole frame of that size. What the crop leaves out is unlabelled.
Image mask_of_frame(const OutputMap& logits, const Preprocessing& input, int width, int height);
// For each class, the share of the pixels at which it is the likeliest. It takes logits or a mask.
void class_shares(const OutputMap& output, std::span<float> shares);

// The channels of a pose head's cell. The first five come before a sigmoid.
enum PoseChannel : uint8_t {
  pose_height,
  pose_width,
  pose_down,  // where in the cell the box's centre lies
  pose_across,
  pose_confidence,
  pose_quaternion,  // w, x, y and z
  pose_scale = 9,
};

// That of the most confident cell, whether or not it is found(), with the box in fractions of the input. What the head
// has not learnt is NaN.
Pose likeliest_pose(const Head& head, const OutputMap& grid);
// The same with the box in pixels of a frame of that size.
Pose pose_in_frame(const Head& head, const OutputMap& grid, const Preprocessing& input, int width, int height);

}  // namespace tercel
