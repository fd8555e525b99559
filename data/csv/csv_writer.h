#pragma once

#include <string>
#include <vector>

namespace tercel {

// One line of CSV, with its newline. Cells are quoted where they need it, and text that a spreadsheet would run as
// a formula, such as =1+1, gets a leading apostrophe, which CsvTable takes off again.
std::string csv_line(const std::vector<std::string>& cells);

// Seven significant digits, whatever the locale. NaN gives an empty cell.
std::string csv_number(double value);

}  // namespace tercel
