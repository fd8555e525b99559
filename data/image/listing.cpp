#include "data/image/listing.h"

#include <algorithm>

#include "core/base/error.h"

namespace tercel {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Takes the leading digits off `text`, and returns them without their leading zeros.
std::string_view take_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

template <class Wanted>
std::vector<fs::path> list_entries(const fs::path& folder, const Wanted& wanted) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    std::string name = entry->path().filename();
    std::error_code broken_link;
    if (!name.starts_with('.') && wanted(name, entry->is_directory(broken_link))) names.push_back(std::move(name));
  }
  if (error) throw InputError("{}: {}", folder.string(), error.message());
  std::sort(names.begin(), names.end(), natural_less);
  std::vector<fs::path> paths;
  paths.reserve(names.size());
  for (const std::string& name : names) paths.push_back(folder / name);
  return paths;
}

}  // namespace

bool natural_less(std::string_view a, std::string_view b) {
  const bool tie_break = a < b;  // between 01 and 1
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      const std::string_view x = take_number(a);
      const std::string_view y = take_number(b);
      if (x != y) return x.size() != y.size() ? x.size() < y.size() : x < y;
    } else {
      if (a[0] != b[0]) return static_cast<unsigned char>(a[0]) < static_cast<unsigned char>(b[0]);
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? tie_break : a.empty();
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

bool has_image_ending(std::string_view name) {
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return false;
  const std::string ending = lower_case(name.substr(dot + 1));
  return ending == "jpg" || ending == "jpeg" || ending == "png" || ending == "bmp";
}

std::vector<fs::path> list_images(const fs::path& folder) {
  return list_entries(folder,
                      [](std::string_view name, bool is_folder) { return !is_folder && has_image_ending(name); });
}

std::vector<fs::path> list_folders(const fs::path& folder) {
  // Archives made on a Mac carry __MACOSX, which only a Mac hides.
  return list_entries(folder, [](std::string_view name, bool is_folder) { return is_folder && name != "__MACOSX"; });
}

std::vector<fs::path> list_images_under(const fs::path& folder) {
  std::vector<fs::path> images;
  const auto add = [&](const auto& self, const fs::path& outer) -> void {
    // Not append_range, which the libstdc++ of the 32-bit Arm build lacks.
    std::ranges::move(list_images(outer), std::back_inserter(images));
    for (const fs::path& inner : list_folders(outer)) {
      if (!fs::is_symlink(inner)) self(self, inner);
    }
  };
  add(add, folder);
  if (images.empty()) throw InputError("{}: holds no JPEG, PNG or BMP image", folder.string());
  return images;
}

}  // namespace tercel
