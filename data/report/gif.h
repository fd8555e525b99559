#pragma once

#include <string>

#include "data/image/image.h"

namespace tercel {

// An animation that loops. The frames are RGB, and all of one size.
std::string encode_gif(const std::vector<Image>& frames, double seconds_each);

}  // namespace tercel
