#include "core/base/config.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tercel {

struct Config::Document {
  Json root;
  std::string origin;
  fs::path folder;
  std::vector<std::string> assigned;                           // the pointers that `set` was given
  std::map<std::string, std::vector<std::string>> known_keys;  // by the pointer of their object
};

namespace {

using Strings = std::vector<std::string>;

void read(const Json& json, Range /*range*/, bool& value) {
  if (!json.is_boolean()) throw InputError("expected true or false, found {}", json_text(json));
  value = json.get<bool>();
}

void read(const Json& json, Range range, double& value) {
  if (!json.is_number()) throw InputError("expected a number, found {}", json_text(json));
  value = json.get<double>();
  if (value < range.low) throw InputError("must be at least {}, found {}", range.low, value);
  if (value > range.high) throw InputError("must be at most {}, found {}", range.high, value);
}

void read(const Json& json, Range range, int& value) {
  constexpr double most = std::numeric_limits<int>::max();
  double number = 0;
  read(json, {std::max(range.low, -most), std::min(range.high, most)}, number);
  if (number != std::floor(number)) throw InputError("expected a whole number, found {}", number);
  value = static_cast<int>(number);
}

void read(const Json& json, Range /*range*/, std::string& value) {
  if (!json.is_string()) throw InputError("expected text in quotes, found {}", json_text(json));
  value = json.get<std::string>();
}

template <class T>
void read(const Json& json, Range range, std::vector<T>& values) {
  if (!json.is_array()) return read(json, range, values.emplace_back());
  for (const Json& item : json) read(item, range, values.emplace_back());
}

std::string dotted(const std::string& pointer, const std::string& key) {
  std::string place = pointer + "/";
  std::replace(place.begin(), place.end(), '/', '.');
  return place.substr(1) + key;
}

}  // namespace

Config::Config(std::shared_ptr<Document> document, std::string pointer)
    : document_(std::move(document)), pointer_(std::move(pointer)) {}

Config Config::load(const fs::path& file) {
  return parse(read_file(file), file.string(), fs::absolute(file).parent_path());
}

Config Config::parse(std::string_view text, const std::string& origin, const fs::path& folder) {
  auto document = std::make_shared<Document>();
  document->root = at_place(origin, [&] { return parse_json(text); });
  if (!document->root.is_object()) throw InputError("{}: expected a JSON object in braces", origin);
  document->origin = origin;
  document->folder = fs::absolute(folder);
  return {document, ""};
}

void Config::set(const std::string& assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0) throw InputError("'{}': expected section.key=value", assignment);
  std::string pointer = "/" + assignment.substr(0, equals);
  std::replace(pointer.begin(), pointer.end(), '.', '/');
  const std::string value = assignment.substr(equals + 1);
  document_->assigned.push_back(pointer + "/");
  try {
    object()[Json::json_pointer(pointer)] = Json::accept(value) ? parse_json(value) : Json(value);
  } catch (const Json::exception&) {
    throw InputError("'{}': {} has no such section", assignment, document_->origin);
  }
}

Json& Config::object() const { return document_->root[Json::json_pointer(pointer_)]; }

std::string Config::pointer_to(const std::string& key) const { return pointer_ + "/" + key; }

bool Config::has(const std::string& key) const {
  Strings& known = document_->known_keys[pointer_];
  if (std::find(known.begin(), known.end(), key) == known.end()) known.push_back(key);
  return object().contains(key) && !object()[key].is_null();
}

template <class T>
void Config::put(const std::string& key, const T& value) {
  has(key);
  object()[key] = value;
}

template <class T>
T Config::get(const std::string& key, const T& fallback, Range range) const {
  if (has(key)) return require<T>(key, range);
  object()[key] = fallback;
  return fallback;
}

template <class T>
T Config::require(const std::string& key, Range range) const {
  if (!has(key)) {
    for (const auto& item : object().items()) {
      const Strings& known = document_->known_keys[pointer_];
      const bool unknown = std::find(known.begin(), known.end(), item.key()) == known.end();
      if (unknown && edit_distance(item.key(), key) <= 2) {
        fail(item.key(), fmt::format("unknown key; did you mean '{}'?", key));
      }
    }
    fail(key, "missing");
  }
  T value{};
  try {
    read(object()[key], range, value);
  } catch (const InputError& error) {
    fail(key, error.what());
  }
  return value;
}

int Config::choice(const std::string& key, const Strings& names) const {
  const auto value = get(key, names.front());
  const auto found = std::find(names.begin(), names.end(), value);
  if (found == names.end()) fail(key, fmt::format("'{}' is not one of {}", value, join(names)));
  return static_cast<int>(found - names.begin());
}

std::vector<fs::path> Config::paths(const std::string& key) const {
  const bool assigned = std::ranges::any_of(
      document_->assigned, [&](const std::string& pointer) { return (pointer_to(key) + "/").starts_with(pointer); });
  const fs::path base = assigned ? fs::current_path() : document_->folder;
  std::vector<fs::path> paths;
  for (const std::string& path : get(key, Strings{})) paths.push_back((base / path).lexically_normal());
  return paths;
}

Config Config::section(const std::string& key) const {
  if (!has(key)) object()[key] = Json::object();
  if (!object()[key].is_object()) fail(key, "expected a section in braces, found " + json_text(object()[key]));
  return {document_, pointer_to(key)};
}

std::vector<Config> Config::sections(const std::string& key) const {
  if (!has(key)) return {};
  Json& list = object()[key];
  if (!list.is_array()) list = Json::array({list});
  std::vector<Config> sections;
  for (size_t i = 0; i < list.size(); ++i) {
    if (!list[i].is_object()) fail(key, "expected sections in braces, found " + json_text(list[i]));
    sections.push_back({document_, fmt::format("{}/{}", pointer_to(key), i)});
  }
  return sections;
}

void Config::fail(const std::string& key, const std::string& cause) const {
  throw InputError("{}: {}: {}", document_->origin, dotted(pointer_, key), cause);
}

void Config::allow_only(const Strings& keys) const {
  for (const auto& item : object().items()) {
    if (std::find(keys.begin(), keys.end(), item.key()) != keys.end()) continue;
    fail(item.key(),
         keys.empty() ? "unknown key" : "unknown key; did you mean '" + nearest_name(item.key(), keys) + "'?");
  }
}

void Config::refuse_unknown_keys() const {
  document_->known_keys.try_emplace(pointer_);
  for (const auto& [pointer, known] : document_->known_keys) {
    if (pointer == pointer_ || pointer.starts_with(pointer_ + "/")) Config(document_, pointer).allow_only(known);
  }
}

const Json& Config::json() const { return object(); }

std::string Config::text() const { return json_text(object(), 2) + "\n"; }

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define TERCEL_SETTING_TYPE(T)                                       \
  template T Config::get(const std::string&, const T&, Range) const; \
  template T Config::require(const std::string&, Range) const;       \
  template void Config::put(const std::string&, const T&);
// NOLINTEND(bugprone-macro-parentheses)
TERCEL_SETTING_TYPE(bool)
TERCEL_SETTING_TYPE(int)
TERCEL_SETTING_TYPE(double)
TERCEL_SETTING_TYPE(std::string)
TERCEL_SETTING_TYPE(std::vector<int>)
TERCEL_SETTING_TYPE(std::vector<double>)
TERCEL_SETTING_TYPE(Strings)
TERCEL_SETTING_TYPE(std::vector<Strings>)

}  // namespace tercel
