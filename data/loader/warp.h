#pragma once

#include "data/image/image.h"
#include "data/pose.h"

namespace tercel {

// A change of geometry. The picture is mirrored, zoomed and turned about its centre, and then shifted.
struct Warp {
  bool mirror = false;
  float zoom = 1;
  float radians = 0;  // clockwise
  int right = 0;      // whole pixels, so that a plain shift neither blurs nor costs more than a copy
  int down = 0;

  bool operator==(const Warp&) const = default;
};

// `out` receives packed pixels of the size of `image`. Its edge pixels fill whatever comes into view.
void warp_image(const ImageView& image, const Warp& warp, uint8_t* out);
// The same by the nearest pixel, as a loss takes it. What comes into view is unlabelled.
void warp_mask(const ImageView& mask, const Warp& warp, float* out);
// For a box in fractions of a picture of that size, and a warp that does not turn.
Box warp_box(const Box& box, const Warp& warp, int width, int height);

}  // namespace tercel
