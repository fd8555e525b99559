#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/files.h"

namespace tercel {

struct CsvRow {
  int line = 0;
  std::vector<std::string> cells;
};

// How to know a table among title rows and under any separator.
struct CsvShape {
  // The header is the first row with one of these names, which are in lower case.
  std::vector<std::string> key_columns;
  // For a file that may have no header: its columns, and a test that tells a row of data from a title.
  std::vector<std::string> default_columns;
  bool (*is_data)(const CsvRow&) = nullptr;
  // A table with this column is a log that a power cut may have ended in the middle of a row.
  std::string log_column;
};

// A table of UTF-8 text, read as people and spreadsheets save it. Whatever could be read two ways is refused.
// Every error is an InputError of the form "file:line: cause".
class CsvTable {
 public:
  // Nothing, when no table of that shape starts in the file.
  static std::optional<CsvTable> read(const fs::path& file, const CsvShape& shape);

  const std::vector<std::string>& columns() const { return columns_; }
  // Ignores letter case.
  std::optional<size_t> find_column(std::string_view name) const;
  // Each has a cell for every column.
  const std::vector<CsvRow>& rows() const { return rows_; }

  // Whether it is a log whose last row was cut short, and left out.
  bool torn() const { return torn_; }

  // A finite number, or NaN for an empty cell.
  double number(const CsvRow& row, size_t column) const;
  [[noreturn]] void fail(const CsvRow& row, size_t column, std::string_view cause) const;

 private:
  explicit CsvTable(fs::path file) : file_(std::move(file)) {}
  bool parse(std::string_view text, std::string_view separator, const CsvShape& shape);
  void add_row(CsvRow row, const CsvShape& shape);

  fs::path file_;
  int header_line_ = 0;
  std::vector<std::string> columns_;
  std::vector<CsvRow> rows_;
  bool decimal_comma_ = false;
  bool torn_ = false;
};

// Without the spaces, tabs and no-break spaces round it.
std::string_view trim(std::string_view text);

// Takes a point or a comma as the decimal mark, whatever the locale. Nothing, unless it is a finite number.
std::optional<double> parse_number(std::string_view text);

}  // namespace tercel
