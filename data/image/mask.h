#pragma once

#include <span>

#include "data/image/image.h"

// A mask is a grey image whose levels are class numbers.

namespace tercel {

// A pixel with no class. It costs nothing in training, and is not scored.
inline constexpr uint8_t unlabelled = 255;

// Resizes a region by the nearest pixel centre, so that no new class appears.
void resize_mask(const Image& mask, const Region& region, int width, int height, std::span<uint8_t> out);

}  // namespace tercel
