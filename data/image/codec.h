#pragma once

#include <string>
#include <string_view>

#include "core/base/files.h"
#include "data/image/image.h"

namespace tercel {

// Decodes a JPEG, PNG or BMP, told apart by content, and turns a JPEG upright as its EXIF data says. Grey stays
// grey and the rest becomes RGB; alpha is dropped, and 16-bit samples keep their high byte.
// Throws an InputError with the cause for an empty, truncated, damaged or oversized image.
Image decode_image(std::string_view bytes);

// The same, with the path ahead of any cause.
Image read_image(const fs::path& path);

std::string encode_jpeg(const ImageView& image, int quality = 90);
std::string encode_png(const ImageView& image);

}  // namespace tercel
