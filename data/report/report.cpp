#include "data/report/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "data/image/codec.h"
#include "data/image/preprocess.h"
#include "data/report/html.h"
#include "data/report/style.h"

namespace tercel {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr int thumbnail_side = 360;

std::string thumbnail_jpeg(const ImageView& image) {
  const int longest = std::max({image.width, image.height, thumbnail_side});
  const auto shrunk = [&](int side) { return std::max(side * thumbnail_side / longest, 1); };
  Image thumbnail(shrunk(image.width), shrunk(image.height), 3);
  Preprocessor({.width = thumbnail.width(), .height = thumbnail.height()})
      .run(image, {thumbnail.at(0, 0), thumbnail.pixels().size()});
  return encode_jpeg(thumbnail, 85);
}

bool holds_numbers(const Rows& rows, size_t column) {
  return std::ranges::all_of(rows, [&](const std::vector<std::string>& row) {
    return column >= row.size() || row[column].find_first_not_of("0123456789+-.,e% ") == std::string::npos;
  });
}

}  // namespace

Report::Report(std::string_view title) : title_(escape_html(title)) {}

void Report::add(std::string_view group, std::string_view html) {
  if (group != open_group_) {
    if (!open_group_.empty()) body_ += "</div>\n";
    if (!group.empty()) body_ += fmt::format("<div class=\"{}\">\n", group);
    open_group_ = group;
  }
  body_ += html;
}

void Report::heading(std::string_view text) { add("", fmt::format("<h2>{}</h2>\n", escape_html(text))); }

void Report::paragraph(std::string_view text) { add("", fmt::format("<p>{}</p>\n", escape_html(text))); }

void Report::highlight(std::string_view name, std::string_view value, std::string_view note) {
  add("highlights",
      fmt::format("<div>{}<b>{}</b>{}</div>\n", escape_html(name), escape_html(value), escape_html(note)));
}

void Report::swatch(Rgb colour, std::string_view name, std::string_view value) {
  add("swatches", fmt::format(R"html(<span><i style="background:rgb({} {} {})"></i>{} <b>{}</b></span>)html", colour[0],
                              colour[1], colour[2], escape_html(name), escape_html(value)));
}

void Report::table(const std::vector<std::string>& header, const Rows& rows) {
  std::vector<bool> numeric;
  const auto row_html = [&](const std::vector<std::string>& cells, std::string_view tag) {
    std::string html = "<tr>";
    for (size_t i = 0; i < cells.size(); ++i) {
      if (i == numeric.size()) numeric.push_back(holds_numbers(rows, i));
      html += fmt::format("<{0}{1}>{2}</{0}>", tag, numeric[i] ? " class=\"number\"" : "", escape_html(cells[i]));
    }
    return html + "</tr>\n";
  };
  std::string html = header.empty() ? "" : row_html(header, "th");
  for (const std::vector<std::string>& row : rows) html += row_html(row, "td");
  add("", fmt::format("<div class=\"sheet\"><table class=\"data\">\n{}</table></div>\n", html));
}

void Report::plot(const LinePlot& plot) { add("plots", figure_html(plot)); }

void Report::plot(const ScatterPlot& plot) { add("plots", figure_html(plot)); }

void Report::plot(const ConfusionMatrix& matrix) { add("plots", figure_html(matrix)); }

void Report::illustration(std::string_view title, std::string_view bytes, std::string_view media_type) {
  add("plots", titled_figure(title, fmt::format(R"(<img alt="" style="width:100%" src="data:{};base64,{}">)",
                                                escape_html(media_type), base64(bytes))));
}

void Report::picture(const ImageView& image, std::string_view caption) {
  add("gallery",
      fmt::format("<figure><img alt=\"\" src=\"data:image/jpeg;base64,{}\"><figcaption>{}</figcaption></figure>\n",
                  base64(thumbnail_jpeg(image)), escape_html(caption)));
}

std::string Report::html() const {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<h1>{0}</h1>
{2}{3}</body>
</html>
)",
                     title_, report_style, body_, open_group_.empty() ? "" : "</div>\n");
}

}  // namespace tercel
