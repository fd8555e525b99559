#include "data/image/lens.h"

#include <numbers>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tercel {

const std::vector<std::string>& lens_names() {
  static const std::vector<std::string> names{"bebop", "tello"};
  return names;
}

Lens lens_named(const std::string& name, int width) {
  constexpr float degree = std::numbers::pi_v<float> / 180;
  if (name == "bebop") return {width, (width * 9 + 8) / 16, 92 * degree};
  if (name == "tello") return {width, (width * 3 + 2) / 4, 55 * degree};
  throw InputError("the lens '{}' is not one of {}", name, join(lens_names()));
}

}  // namespace tercel
