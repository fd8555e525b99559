#pragma once

#include <cmath>
#include <string>
#include <vector>

namespace tercel {

// A pinhole with square pixels.
struct Lens {
  int width = 0, height = 0;
  float field_of_view = 0;  // from side to side, in radians

  float focal_length() const { return static_cast<float>(width) / 2 / std::tan(field_of_view / 2); }
  // How far to the side the middle of the picture's left or right half looks.
  float side_bearing() const { return std::atan(std::tan(field_of_view / 2) / 2); }
};

const std::vector<std::string>& lens_names();
// "bebop" is 92 degrees at 16:9, and "tello" 55 degrees at 4:3.
Lens lens_named(const std::string& name, int width = 240);

}  // namespace tercel
