#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tercel {

// The name with the fewest edits from `word`; empty when there are no names.
std::string nearest_name(std::string_view word, const std::vector<std::string>& names);

int edit_distance(std::string_view a, std::string_view b);

std::string join(const std::vector<std::string>& words, std::string_view separator = ", ");

}  // namespace tercel
