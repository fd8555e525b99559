#pragma once

#include "data/image/image.h"

namespace tercel {

// A change of geometry. The picture is mirrored, zoomed and turned about its centre, and then shifted.
struct Warp {
  bool mirror = false;
  float zoom = 1;
  float radians = 0;  // clockwise
  int right = 0;      // whole pixels, so that a plain shift neither blurs nor costs more than a copy
  int down = 0;
};

// `out` receives packed pixels of the size of `image`. Its edge pixels fill whatever comes into view.
void warp_image(const ImageView& image, const Warp& warp, uint8_t* out);

}  // namespace tercel
