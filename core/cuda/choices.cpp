#include "core/cuda/choices.h"

#include <unistd.h>

#include <cstdlib>
#include <optional>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/random.h"

namespace tercel::cuda {
namespace {

fs::path choices_folder() {
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache && *cache) return fs::path(cache) / "tercel/choices";
  const char* home = std::getenv("HOME");
  return home ? fs::path(home) / ".cache/tercel/choices" : fs::path();
}

std::optional<int> read_choice(const fs::path& link) {
  std::error_code error;
  const fs::path target = fs::read_symlink(link, error);
  return error ? std::nullopt : std::optional(static_cast<int>(std::strtol(target.c_str(), nullptr, 10)));
}

}  // namespace

// A choice is the target of a symbolic link, which appears whole and never replaces another. So when processes race,
// all of them follow the winner.
int remembered_choice(const std::string& key, const std::function<int()>& choose) {
  const fs::path folder = choices_folder();
  const fs::path link = folder / fmt::format("{:016x}", Random(0).fork(key).bits());
  if (const std::optional<int> known = read_choice(link)) return *known;
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  if (access(folder.c_str(), W_OK) == 0) fs::create_symlink(std::to_string(choose()), link, ignored);
  return read_choice(link).value_or(0);
}

}  // namespace tercel::cuda
