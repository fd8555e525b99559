#include "data/csv/csv_table.h"

#include <csv.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <cmath>
#include <exception>
#include <utility>

#include "core/base/error.h"
#include "data/csv/formula.h"
#include "data/image/listing.h"

namespace tercel {
namespace {

// The last is what a program writes when it joins numbers with ", " on a machine set to decimal commas.
constexpr std::string_view separators[] = {",", ";", "\t", "|", ", "};

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

// Feeds libcsv a line at a time, to know the line on which each row starts.
class RowSplitter {
 public:
  RowSplitter(std::string_view text, std::string_view separator) : rest_(text), separator_(separator) {
    csv_init(&parser_, CSV_STRICT | CSV_REPALL_NL);
    csv_set_delim(&parser_, separator.size() == 1 ? separator[0] : stand_in);
  }
  RowSplitter(const RowSplitter&) = delete;
  RowSplitter& operator=(const RowSplitter&) = delete;
  ~RowSplitter() { csv_free(&parser_); }

  bool at_end() const { return rest_.empty(); }

  // The next row that is not blank, or nothing at the end.
  std::optional<CsvRow> next(const fs::path& file) {
    while (!rest_.empty()) {
      row_ = {.line = lines_ + 1};
      row_.cells.reserve(last_width_);
      complete_ = false;
      while (!complete_ && !rest_.empty()) {
        const std::string line = take_line();
        if (csv_parse(&parser_, line.data(), line.size(), on_cell, on_row_end, this) != line.size()) break;
      }
      if (!complete_)
        throw InputError("{}:{}: a quotation mark is out of place or never closed", file.string(), row_.line);
      last_width_ = row_.cells.size();
      if (!std::ranges::all_of(row_.cells, &std::string::empty)) return std::move(row_);
    }
    return std::nullopt;
  }

 private:
  static constexpr char stand_in = '\x1f';  // for a separator of two characters, which libcsv does not take

  std::string take_line() {
    std::string line(rest_.begin(), std::ranges::find_if(rest_, [](char c) { return c == '\r' || c == '\n'; }));
    rest_.remove_prefix(line.size());
    if (rest_.starts_with('\r')) rest_.remove_prefix(1);
    if (rest_.starts_with('\n')) rest_.remove_prefix(1);
    if (separator_.size() > 1) replace_all(line, separator_, {&stand_in, 1});
    ++lines_;
    return line + '\n';
  }

  static void on_cell(void* bytes, size_t size, void* splitter) {
    auto& self = *static_cast<RowSplitter*>(splitter);
    std::string& cell = self.row_.cells.emplace_back(trim({static_cast<const char*>(bytes), size}));
    replace_all(cell, {&stand_in, 1}, self.separator_);
    if (cell.starts_with('\'') && looks_like_formula(cell)) cell.erase(0, 1);
  }
  static void on_row_end(int /*terminator*/, void* splitter) { static_cast<RowSplitter*>(splitter)->complete_ = true; }

  csv_parser parser_{};
  std::string_view rest_;
  std::string_view separator_;
  int lines_ = 0;
  CsvRow row_;
  size_t last_width_ = 0;
  bool complete_ = false;
};

// Whether `mark` might group thousands here, as in 1,234.
bool may_group_thousands(std::string_view number, char mark) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const size_t at = number.find(mark);
  return at >= 1 && at <= 3 && number.size() == at + 4 && number[0] != '0';
}

bool proves_decimal_comma(const std::string& cell) {
  return cell.contains(',') && !may_group_thousands(cell, ',') && parse_number(cell);
}

}  // namespace

std::string_view trim(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\u00a0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::optional<double> parse_number(std::string_view text) {
  std::string plain(text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text);
  replace_all(plain, ",", ".");
  replace_all(plain, "\u2212", "-");
  double value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (error != std::errc() || end != plain.data() + plain.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<CsvTable> CsvTable::read(const fs::path& file, const CsvShape& shape) {
  const std::string bytes = read_file(file);
  std::string_view text = bytes;
  if (text.starts_with("\ufeff")) text.remove_prefix(3);
  if (text.contains('\0')) {
    throw InputError("{}:1: not UTF-8 text; save it as \"CSV UTF-8\"", file.string());
  }

  // The right separator is the one under which the header shows and every row fits it. If there is none, the
  // attempt that got furthest has the true cause.
  std::exception_ptr failure;
  size_t furthest = 0;
  int first_data_line = INT_MAX;  // no later attempt may pass over data as a title
  for (const std::string_view separator : separators) {
    CsvTable table(file);
    try {
      if (table.parse(text, separator, shape) && table.header_line_ <= first_data_line) return table;
    } catch (const InputError&) {
      if (!table.rows_.empty()) first_data_line = std::min(first_data_line, table.rows_[0].line);
      const size_t reached = table.columns_.empty() ? 0 : table.rows_.size() + 1;
      if (reached > furthest) {
        furthest = reached;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
  return std::nullopt;
}

bool CsvTable::parse(std::string_view text, std::string_view separator, const CsvShape& shape) {
  RowSplitter splitter(text, separator);
  while (std::optional<CsvRow> row = splitter.next(file_)) {
    torn_ = splitter.at_end() && !text.ends_with('\n') && row->cells.size() < columns_.size() &&
            !shape.log_column.empty() && find_column(shape.log_column);
    if (!torn_) add_row(std::move(*row), shape);
  }
  decimal_comma_ = std::ranges::any_of(
      rows_, [](const CsvRow& row) { return std::ranges::any_of(row.cells, proves_decimal_comma); });
  return !columns_.empty();
}

void CsvTable::add_row(CsvRow row, const CsvShape& shape) {
  const auto is_key = [&](const std::string& cell) { return std::ranges::count(shape.key_columns, lower_case(cell)); };
  if (columns_.empty()) {
    const bool is_header = std::ranges::any_of(row.cells, is_key);
    if (!is_header && !(shape.is_data && shape.is_data(row))) return;  // a title
    header_line_ = row.line;
    columns_ = is_header ? row.cells : shape.default_columns;
    while (columns_.back().empty()) columns_.pop_back();
  }
  while (row.cells.size() > columns_.size() && row.cells.back().empty()) row.cells.pop_back();
  if (row.cells.size() != columns_.size()) {
    const bool too_many = row.cells.size() > columns_.size();
    throw InputError("{}:{}: expected {} cells, found {}{}", file_.string(), row.line, columns_.size(),
                     row.cells.size(), too_many ? "; put quotes round any cell that holds a comma" : "");
  }
  // Files that were joined end to end repeat their header.
  if (row.cells != columns_) rows_.push_back(std::move(row));
}

std::optional<size_t> CsvTable::find_column(std::string_view name) const {
  std::optional<size_t> found;
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (lower_case(columns_[i]) != lower_case(name)) continue;
    if (found) throw InputError("{}:{}: two columns are named '{}'", file_.string(), header_line_, name);
    found = i;
  }
  return found;
}

double CsvTable::number(const CsvRow& row, size_t column) const {
  const std::string& cell = row.cells[column];
  if (cell.empty()) return NAN;
  const std::optional<double> value = parse_number(cell);
  if (!value) fail(row, column, fmt::format("'{}' is not a finite number", cell));
  if (may_group_thousands(cell, decimal_comma_ ? '.' : ',')) {
    fail(row, column, fmt::format("'{}' may be a fraction or thousands; use decimal points and no grouping", cell));
  }
  return *value;
}

void CsvTable::fail(const CsvRow& row, size_t column, std::string_view cause) const {
  throw InputError("{}:{}: {}: {}", file_.string(), row.line, columns_[column], cause);
}

}  // namespace tercel
