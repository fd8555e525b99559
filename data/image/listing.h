#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/files.h"

namespace tercel {

// Compares runs of digits by value, so that frame_2 comes before frame_10.
bool natural_less(std::string_view a, std::string_view b);

// For ASCII letters only, whatever the locale.
std::string lower_case(std::string_view text);

// Whether the name ends in .jpg, .jpeg, .png or .bmp, in any letter case.
bool has_image_ending(std::string_view name);

// What lies directly in `folder`, in natural order. Hidden entries are left out.
std::vector<fs::path> list_images(const fs::path& folder);
std::vector<fs::path> list_folders(const fs::path& folder);

// With those of its subfolders, but not through links, which can loop. Finding none is an InputError.
std::vector<fs::path> list_images_under(const fs::path& folder);

}  // namespace tercel
