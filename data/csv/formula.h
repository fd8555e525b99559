#pragma once

#include <string_view>

namespace tercel {

// Whether a spreadsheet would take a cell for a formula. Apostrophes that already guard it do not count, so that
// adding one on writing and dropping one on reading always gives the text back.
inline bool looks_like_formula(std::string_view cell) {
  const size_t first = cell.find_first_not_of('\'');
  return first != std::string_view::npos && std::string_view("=+-@\t\r").contains(cell[first]);
}

}  // namespace tercel
