#include "core/base/json.h"

#include <nlohmann/json.hpp>
#include <set>

#include "core/base/error.h"

namespace tercel {

Json parse_json(std::string_view text) {
  constexpr int max_depth = 64;
  std::vector<std::set<std::string>> keys;
  const auto inspect = [&](int depth, Json::parse_event_t event, Json& value) {
    if (depth > max_depth) throw InputError("JSON is nested more than {} deep", max_depth);
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key && !keys.back().insert(value.get<std::string>()).second) {
      throw InputError("the key {} appears twice in one object", json_text(value));
    }
    return true;
  };
  try {
    return Json::parse(text, inspect, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.parse_error.101] parse error at line 3..."
    throw InputError("{}", message.substr(message.find("] ") + 2));
  }
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tercel
