#pragma once

#include <array>

#include "data/image/image.h"
#include "data/pose.h"

// On RGB images, in pixels. Whatever falls outside is dropped.

namespace tercel {

using Rgb = std::array<uint8_t, 3>;

inline constexpr Rgb prediction_colour{255, 220, 0};

// [left, right) by [top, bottom).
void fill_box(Image& image, int left, int top, int right, int bottom, Rgb colour);
void fill_disc(Image& image, float x, float y, float radius, Rgb colour);
void draw_line(Image& image, float x1, float y1, float x2, float y2, float thickness, Rgb colour);

// A copy to draw on.
Image in_colour(const ImageView& image);

// The same for a class number everywhere, and black for `unlabelled`.
Rgb class_colour(int index);
// Tints each labelled pixel by its class. The mask has the image's size.
void draw_mask(Image& image, const Image& mask);
// The box, which is in pixels, and from its centre the object's axes: x red, y green and z blue.
void draw_pose(Image& image, const Pose& pose, Rgb colour);

}  // namespace tercel
