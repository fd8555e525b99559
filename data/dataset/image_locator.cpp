#include "data/dataset/image_locator.h"

#include <algorithm>

namespace tercel {

fs::path ImageLocator::locate(std::string written) {
  std::ranges::replace(written, '\\', '/');
  const bool absolute = written.starts_with('/') || written.find(":/") == 1;
  if (!absolute) return (folder_ / written).lexically_normal();

  const auto in_folder = [&](size_t from) {
    return (folder_ / fs::path(written.substr(from)).relative_path()).lexically_normal();
  };
  // Holding on to the root keeps a missing b/7.jpg from being taken for some other 7.jpg.
  if (!foreign_root_.empty() && written.starts_with(foreign_root_)) return in_folder(foreign_root_.size());
  std::error_code unreachable;
  if (fs::exists(written, unreachable)) return written;
  for (size_t slash = written.find('/'); slash != std::string::npos; slash = written.find('/', slash + 1)) {
    if (fs::exists(in_folder(slash), unreachable)) {
      foreign_root_ = written.substr(0, slash + 1);
      return in_folder(slash);
    }
  }
  return written;
}

}  // namespace tercel
