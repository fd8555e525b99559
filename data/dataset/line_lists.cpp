#include "data/dataset/line_lists.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "core/base/error.h"
#include "data/csv/csv_table.h"

namespace tercel {
namespace {

struct Numbered {
  size_t value = 0;
  std::string name;
};

std::optional<Numbered> as_numbered(std::string_view line) {
  Numbered result;
  const size_t digits = std::from_chars(line.data(), line.data() + line.size(), result.value).ptr - line.data();
  const size_t name = line.find_first_not_of(" \t,;:=", digits);
  if (digits == 0 || name == digits || name == std::string_view::npos) return std::nullopt;
  result.name = line.substr(name);
  return result;
}

}  // namespace

std::vector<ListLine> read_lines(const fs::path& file) {
  const std::string bytes = read_file(file);
  std::string_view rest = bytes;
  if (rest.contains('\0'))
    throw InputError("{}: is not UTF-8 text, and may be UTF-16; save it as UTF-8", file.string());
  if (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
  std::vector<ListLine> lines;
  for (int number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    rest.remove_prefix(std::min<size_t>(rest.starts_with("\r\n") ? 2 : 1, rest.size()));
    const std::string_view text = trim(line);
    if (!text.empty() && !text.starts_with('#')) lines.push_back({number, std::string(text)});
  }
  return lines;
}

std::vector<std::string> read_class_names(const fs::path& file) {
  constexpr size_t highest_value = 255;
  const std::vector<ListLine> lines = read_lines(file);
  if (lines.empty()) throw InputError("{}: names no classes; expected one on each line", file.string());
  const bool numbered =
      std::ranges::all_of(lines, [](const ListLine& line) { return as_numbered(line.text).has_value(); });
  std::vector<std::string> names;
  for (const ListLine& line : lines) {
    const Numbered plain{names.size(), line.text};
    const Numbered entry = numbered ? as_numbered(line.text).value_or(plain) : plain;
    const auto refuse = [&](const std::string& cause) {
      return InputError("{}:{}: {}", file.string(), line.number, cause);
    };
    if (entry.value > highest_value) throw refuse(fmt::format("no value can be above {}", highest_value));
    if (std::ranges::contains(names, entry.name)) throw refuse("'" + entry.name + "' is listed twice");
    names.resize(std::max(names.size(), entry.value + 1));
    if (!names[entry.value].empty()) throw refuse(fmt::format("the value {} has a name already", entry.value));
    names[entry.value] = entry.name;
  }
  return names;
}

}  // namespace tercel
