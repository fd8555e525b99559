#pragma once

#include "core/base/files.h"
#include "data/image/image.h"

namespace tercel {

// The values that a PNG stores: grey levels or palette indices of any depth, never scaled or turned into colours.
// A colour PNG must be grey in fact. Throws an InputError with the cause.
Image decode_mask(std::string_view bytes);

// The same, with the path ahead of any cause.
Image read_mask(const fs::path& path);

// A palette PNG, which shows its classes in colour.
std::string encode_mask(const Image& mask);

}  // namespace tercel
