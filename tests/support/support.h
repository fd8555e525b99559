#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "core/base/error.h"
#include "core/base/files.h"

namespace tercel {

// A folder that lasts for one test.
class TempFolder {
 public:
  TempFolder() {
    std::string name = (fs::temp_directory_path() / "tercel-test-XXXXXX").string();
    if (!mkdtemp(name.data())) throw Error("{}: cannot make the folder", name);
    path_ = name;
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() { fs::remove_all(path_); }

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

// Public data sets are not part of the project. A test that reads one skips itself where the folder is absent.
inline fs::path real_data(const std::string& name) {
  const char* root = std::getenv("TERCEL_DATA");
  return (root ? fs::path(root) : fs::path(TERCEL_SOURCE_DIR) / "../shared/data") / name;
}

// EXPECT_THAT([&] { ... }, RefusedWith("labels.csv:3", "not a number"))
template <class... Parts>
auto RefusedWith(const Parts&... parts) {
  return testing::ThrowsMessage<InputError>(testing::AllOf(testing::HasSubstr(parts)...));
}

}  // namespace tercel
