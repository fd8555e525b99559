#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tercel {

struct Series {
  std::string name;
  std::vector<double> x;
  std::vector<double> y;  // NaN leaves a gap in a line
};

struct LinePlot {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<Series> series;
  bool log_y = false;
};

// Both axes share one range, and the diagonal marks where x equals y.
struct ScatterPlot {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<double> x;
  std::vector<double> y;
};

struct ConfusionMatrix {
  std::string title;
  std::vector<std::string> classes;
  std::vector<int64_t> counts;  // at [actual * classes + predicted]
};

// Each gives an HTML <figure> that relies on Report's style sheet.
std::string figure_html(const LinePlot& plot);
std::string figure_html(const ScatterPlot& plot);
std::string figure_html(const ConfusionMatrix& matrix);

}  // namespace tercel
