#include "data/csv/csv_writer.h"

#include <csv.h>
#include <fmt/core.h>

#include <cmath>

#include "core/base/text.h"
#include "data/csv/csv_table.h"
#include "data/csv/formula.h"

namespace tercel {
namespace {

std::string written_cell(std::string cell) {
  if (looks_like_formula(cell) && !parse_number(cell)) cell.insert(cell.begin(), '\'');
  if (cell.find_first_of(",;\t\"\r\n") == std::string::npos) return cell;
  std::string quoted(csv_write(nullptr, 0, cell.data(), cell.size()), '\0');
  csv_write(quoted.data(), quoted.size(), cell.data(), cell.size());
  return quoted;
}

}  // namespace

std::string csv_line(const std::vector<std::string>& cells) {
  std::vector<std::string> written;
  written.reserve(cells.size());
  for (const std::string& cell : cells) written.push_back(written_cell(cell));
  return join(written, ",") + "\n";
}

std::string csv_number(double value) { return std::isnan(value) ? "" : fmt::format("{:.7g}", value); }

}  // namespace tercel
