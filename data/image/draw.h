#pragma once

#include <array>

#include "data/image/image.h"

// On RGB images, in pixels. Whatever falls outside is dropped.

namespace tercel {

using Rgb = std::array<uint8_t, 3>;

// [left, right) by [top, bottom).
void fill_box(Image& image, int left, int top, int right, int bottom, Rgb colour);
void fill_disc(Image& image, float x, float y, float radius, Rgb colour);

}  // namespace tercel
