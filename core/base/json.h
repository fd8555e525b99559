#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace tercel {

// Only declared here, to keep headers light: include <nlohmann/json.hpp> to work with one.
using Json = nlohmann::ordered_json;

// Allows comments. Refuses a repeated key, which would hide a setting, and nesting deeper than 64.
Json parse_json(std::string_view text);

// Bytes that are not UTF-8, as in some file names, become U+FFFD. A negative indent gives one line.
std::string json_text(const Json& json, int indent = -1);

}  // namespace tercel
