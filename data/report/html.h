#pragma once

#include <string>
#include <string_view>

namespace tercel {

// Safe between tags and inside a quoted attribute.
std::string escape_html(std::string_view text);

std::string base64(std::string_view bytes);

// A <figure> with `title` above `html`.
std::string titled_figure(std::string_view title, std::string_view html);

}  // namespace tercel
