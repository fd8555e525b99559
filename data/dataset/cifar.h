#pragma once

#include "core/base/files.h"
#include "data/image/image.h"

namespace tercel {

// One image of a CIFAR-10 binary file.
Image read_cifar_image(const fs::path& file, size_t record);

}  // namespace tercel
