#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "data/image/image.h"

namespace tercel {

// By its edges: in pixels of a frame, or in fractions of a network's input.
struct Box {
  float x1 = 0, y1 = 0, x2 = 0, y2 = 0;

  float area() const { return std::max(x2 - x1, 0.0F) * std::max(y2 - y1, 0.0F); }
  Box intersection(const Box& other) const {
    return {std::max(x1, other.x1), std::max(y1, other.y1), std::min(x2, other.x2), std::min(y2, other.y2)};
  }
  float iou(const Box& other) const {
    const float shared = intersection(other).area();
    return shared > 0 ? shared / (area() + other.area() - shared) : 0;
  }

  // From a frame's pixels to fractions of a region of it, and back.
  Box to_fractions(const Region& of) const {
    return {(x1 - of.left) / of.width, (y1 - of.top) / of.height, (x2 - of.left) / of.width, (y2 - of.top) / of.height};
  }
  Box to_pixels(const Region& of) const {
    return {of.left + x1 * of.width, of.top + y1 * of.height, of.left + x2 * of.width, of.top + y2 * of.height};
  }
};

// Turns the object's axes into the camera's, where x points right, y up, and z out of the picture at the viewer.
struct Quaternion {
  float w = 1, x = 0, y = 0, z = 0;

  float dot(const Quaternion& other) const { return w * other.w + x * other.x + y * other.y + z * other.z; }
  float length() const { return std::sqrt(dot(*this)); }
  // Of length 1, with the same sign. Zero stands for no turn.
  Quaternion normalised() const {
    const float size = length();
    return size == 0 ? Quaternion() : Quaternion{w / size, x / size, y / size, z / size};
  }
  // After half a turn about the object's own z axis.
  Quaternion half_turned() const { return {-z, y, -x, w}; }
  // In radians, counter-clockwise in the picture.
  float yaw() const { return std::atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)); }
};

// One object in a picture. As labels, it is these ten numbers in this order, each NaN where it is not known.
struct Pose {
  static constexpr size_t label_count = 10;
  // Of the labels after the first, which is named after the head.
  static constexpr std::array column_names{"x1", "y1", "x2", "y2", "qw", "qx", "qy", "qz", "scale"};
  static constexpr size_t orientation_label = 5, scale_label = 9;
  static constexpr float least_confidence = 0.5F;

  float confidence = 0;  // as a label, 1 if there is an object and 0 if there is none
  Box box;
  Quaternion orientation;
  float scale = 1;

  bool found() const { return confidence >= least_confidence; }

  static Pose from_labels(std::span<const float> at) {
    return {at[0], {at[1], at[2], at[3], at[4]}, {at[5], at[6], at[7], at[8]}, at[9]};
  }
  std::array<float, label_count> labels() const {
    return {confidence,    box.x1,        box.y1,        box.x2,        box.y2,
            orientation.w, orientation.x, orientation.y, orientation.z, scale};
  }
};

}  // namespace tercel
