#pragma once

#include <string>
#include <vector>

#include "core/base/files.h"

// Text files with an entry on each line, in UTF-8 with or without a byte-order mark, and with any line ends.

namespace tercel {

struct ListLine {
  int number = 0;
  std::string text;  // without the spaces round it
};

// The lines that are neither blank nor start with #.
std::vector<ListLine> read_lines(const fs::path& file);

// Class names by their value. A line is a name, whose value is its place in the list; or in the whole file each line
// is a value and a name, as in "3 road" or "3,road". Values that have no name get an empty one.
std::vector<std::string> read_class_names(const fs::path& file);

}  // namespace tercel
