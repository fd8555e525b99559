#pragma once

#include <string>
#include <utility>

#include "core/base/files.h"

namespace tercel {

// Finds the images that a label file names, even when it was written on another machine.
class ImageLocator {
 public:
  // `folder` holds the label file.
  explicit ImageLocator(fs::path folder) : folder_(std::move(folder)) {}

  // A relative path starts at the folder. An absolute one that does not exist here is matched by the longest end of
  // it that exists in the folder. An image that is nowhere still gets a path, to be reported when it is opened.
  fs::path locate(std::string written);

 private:
  fs::path folder_;
  std::string foreign_root_;  // what the folder was called where the file was written
};

}  // namespace tercel
