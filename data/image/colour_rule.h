#pragma once

#include "data/image/image.h"
#include "data/image/kernels.h"

namespace tercel::frame {

// How the frame's components become 1 (grey) or 3 (RGB) channels, as docs/data.md defines it.
Colours colour_rule(const ImageView& frame, int channels);

}  // namespace tercel::frame
