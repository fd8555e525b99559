#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/image/draw.h"
#include "data/report/plots.h"

namespace tercel {

// Builds one self-contained HTML page, top to bottom, with no scripts and nothing to fetch. All text is escaped.
// Plots that follow one another sit side by side where there is room; pictures form a gallery, and highlights a row.
class Report {
 public:
  explicit Report(std::string_view title);

  void heading(std::string_view text);
  void paragraph(std::string_view text);
  // A headline figure in large type, such as ("accuracy", "97.1%", "constant guess 62%").
  void highlight(std::string_view name, std::string_view value, std::string_view note = "");
  // An entry in a legend of colours.
  void swatch(Rgb colour, std::string_view name, std::string_view value);
  // `header` may be empty. Columns of numbers are aligned right.
  void table(const std::vector<std::string>& header, const std::vector<std::vector<std::string>>& rows);
  void plot(const LinePlot& plot);
  void plot(const ScatterPlot& plot);
  void plot(const ConfusionMatrix& matrix);
  // An encoded picture, such as "image/gif", as wide as a plot and beside them.
  void illustration(std::string_view title, std::string_view bytes, std::string_view media_type);
  // A large image is shrunk. The caption may have several lines.
  void picture(const ImageView& image, std::string_view caption);

  std::string html() const;

 private:
  // Neighbours of the same `group`, a CSS class, share a container.
  void add(std::string_view group, std::string_view html);

  std::string title_;
  std::string body_;
  std::string open_group_;
};

}  // namespace tercel
