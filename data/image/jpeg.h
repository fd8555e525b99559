#pragma once

#include <string_view>

#include "data/image/image.h"

namespace tercel {

// The JPEG half of decode_image.
Image decode_jpeg(std::string_view bytes);

}  // namespace tercel
