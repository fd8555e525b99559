#include "data/image/draw.h"

#include <algorithm>
#include <cmath>

#include "data/image/mask.h"

namespace tercel {

void fill_box(Image& image, int left, int top, int right, int bottom, Rgb colour) {
  for (int y = std::max(top, 0); y < std::min(bottom, image.height()); ++y) {
    for (int x = std::max(left, 0); x < std::min(right, image.width()); ++x) std::ranges::copy(colour, image.at(x, y));
  }
}

void fill_disc(Image& image, float x, float y, float radius, Rgb colour) {
  const auto nearest = [](float value) { return static_cast<int>(std::lround(value)); };
  for (int row = nearest(y - radius); row < nearest(y + radius); ++row) {
    const float rise = static_cast<float>(row) + 0.5F - y;
    const float half = std::sqrt(std::max(radius * radius - rise * rise, 0.0F));
    fill_box(image, nearest(x - half), row, nearest(x + half), row + 1, colour);
  }
}

void draw_line(Image& image, float x1, float y1, float x2, float y2, float thickness, Rgb colour) {
  const float length = std::hypot(x2 - x1, y2 - y1);
  if (!(length < 4 * max_image_side)) return;
  const int steps = static_cast<int>(2 * length) + 1;
  for (int step = 0; step <= steps; ++step) {
    const float along = static_cast<float>(step) / static_cast<float>(steps);
    fill_disc(image, std::lerp(x1, x2, along), std::lerp(y1, y2, along), thickness / 2, colour);
  }
}

Image in_colour(const ImageView& image) {
  if (image.channels() == 3) return Image(image);
  Image copy(image.width, image.height, 3);
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) std::fill_n(copy.at(x, y), 3, image.row(y)[x]);
  }
  return copy;
}

// Hues a golden angle apart, at three depths, so that classes with near numbers differ clearly.
Rgb class_colour(int index) {
  if (index == unlabelled) return {};
  const double hue = std::fmod(0.58 + index * 0.381966, 1.0) * 6;
  const double brightest = std::array{255, 255, 170}[index % 3], darkest = std::array{20, 130, 0}[index % 3];
  const auto channel = [&](double offset) {
    const double turn = std::fmod(hue + offset, 6.0);
    return static_cast<uint8_t>(std::lerp(brightest, darkest, std::clamp(std::min(turn, 4 - turn), 0.0, 1.0)));
  };
  return {channel(5), channel(3), channel(1)};
}

void draw_mask(Image& image, const Image& mask) {
  std::array<Rgb, 256> colours{};
  for (int k = 0; k < 256; ++k) colours[k] = class_colour(k);
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      const uint8_t k = *mask.at(x, y);
      for (int c = 0; c < 3 && k != unlabelled; ++c) image.at(x, y)[c] = (image.at(x, y)[c] + colours[k][c]) / 2;
    }
  }
}

void draw_pose(Image& image, const Pose& pose, Rgb colour) {
  const auto [x1, y1, x2, y2] = pose.box;
  const float thickness = std::max(2.0F, static_cast<float>(std::max(image.width(), image.height())) / 200);
  for (const float y : {y1, y2}) draw_line(image, x1, y, x2, y, thickness, colour);
  for (const float x : {x1, x2}) draw_line(image, x, y1, x, y2, thickness, colour);

  struct Axis {
    float right, up;
    Rgb colour;
  };
  const auto [w, x, y, z] = pose.orientation;
  const float middle_x = (x1 + x2) / 2, middle_y = (y1 + y2) / 2, length = std::max(x2 - x1, y2 - y1) / 2;
  for (const Axis& axis : {Axis{1 - 2 * (y * y + z * z), 2 * (x * y + w * z), {255, 60, 50}},
                           Axis{2 * (x * y - w * z), 1 - 2 * (x * x + z * z), {40, 220, 70}},
                           Axis{2 * (x * z + w * y), 2 * (y * z - w * x), {60, 120, 255}}}) {
    draw_line(image, middle_x, middle_y, middle_x + axis.right * length, middle_y - axis.up * length, thickness,
              axis.colour);
  }
}

}  // namespace tercel
