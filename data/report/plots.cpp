#include "data/report/plots.h"

#include "core/base/error.h"
#include "data/report/axis.h"
#include "data/report/html.h"

namespace tercel {
namespace {

constexpr int series_colors = 6;            // the style sheet's classes s0 to s5
constexpr size_t most_scatter_dots = 4000;  // more only make a blot, and a large file

// The grid, the labels and the mapping from values to SVG coordinates.
class Canvas {
 public:
  Canvas(PlotAxis x, PlotAxis y) : x_(std::move(x)), y_(std::move(y)) {}

  bool can_show(double x, double y) const { return x_.can_show(x) && y_.can_show(y); }
  std::string point(double x, double y) const { return fmt::format("{:.1f} {:.1f}", across(x), down(y)); }

  std::string svg(std::string_view x_label, std::string_view y_label, std::string_view marks) const {
    std::string grid;
    std::string labels;
    for (const double tick : x_.ticks()) {
      grid += fmt::format("M{:.1f} {}V{}", across(tick), top, bottom);
      labels += fmt::format(R"(<text x="{:.1f}" y="{}">{:.7g}</text>)", across(tick), bottom + 18, tick);
    }
    for (const double tick : y_.ticks()) {
      grid += fmt::format("M{} {:.1f}H{}", left, down(tick), right);
      labels += fmt::format(R"(<text class="y" x="{}" y="{:.1f}">{:.7g}</text>)", left - 8, down(tick) + 4, tick);
    }
    labels += fmt::format(R"(<text x="{}" y="{}">{}</text>)", (left + right) / 2, height - 4, escape_html(x_label));
    labels += fmt::format(R"svg(<text transform="translate(12 {}) rotate(-90)">{}</text>)svg", (top + bottom) / 2,
                          escape_html(y_label));
    return fmt::format("<svg viewBox=\"0 0 {} {}\" role=\"img\"><path class=\"grid\" d=\"{}\"/>\n{}\n{}</svg>\n", width,
                       height, grid, labels, marks);
  }

 private:
  static constexpr int width = 520, height = 320;
  static constexpr int left = 66, right = width - 20, top = 10, bottom = height - 44;

  double across(double x) const { return left + x_.fraction(x) * (right - left); }
  double down(double y) const { return bottom - y_.fraction(y) * (bottom - top); }

  PlotAxis x_;
  PlotAxis y_;
};

void check_lengths(std::string_view name, const std::vector<double>& x, const std::vector<double>& y) {
  if (x.size() != y.size()) throw Error("plot '{}': {} values of x, but {} of y", name, x.size(), y.size());
}

// With round caps, a stroke of no length is a dot. It keeps a point between two gaps visible.
std::string dot(const std::string& point) { return "M" + point + "h0"; }

std::string line_path(const Canvas& canvas, const Series& series) {
  std::string path;
  bool joined = false;
  for (size_t i = 0; i < series.x.size(); ++i) {
    const bool shown = canvas.can_show(series.x[i], series.y[i]);
    if (shown) {
      const std::string point = canvas.point(series.x[i], series.y[i]);
      path += joined ? "L" + point : dot(point);
    }
    joined = shown;
  }
  return path;
}

}  // namespace

std::string figure_html(const LinePlot& plot) {
  std::vector<double> x;
  std::vector<double> y;
  for (const Series& series : plot.series) {
    check_lengths(series.name, series.x, series.y);
    x.append_range(series.x);
    y.append_range(series.y);
  }
  const Canvas canvas(PlotAxis(x), PlotAxis(y, plot.log_y ? PlotAxis::Scale::log : PlotAxis::Scale::linear));
  std::string lines;
  std::string legend;
  for (size_t i = 0; i < plot.series.size(); ++i) {
    const Series& series = plot.series[i];
    const std::string path = line_path(canvas, series);
    const bool only_dots = !path.contains('L');
    lines += fmt::format("<path class=\"{} s{}\" d=\"{}\"/>\n", only_dots ? "dots" : "line", i % series_colors, path);
    if (!series.name.empty())
      legend += fmt::format("<span><i class=\"s{}\"></i>{}</span>", i % series_colors, escape_html(series.name));
  }
  return titled_figure(plot.title,
                       canvas.svg(plot.x_label, plot.y_label, lines) + "<div class=\"legend\">" + legend + "</div>");
}

std::string figure_html(const ScatterPlot& plot) {
  check_lengths(plot.title, plot.x, plot.y);
  std::vector<double> both = plot.x;
  both.append_range(plot.y);
  const PlotAxis axis(both);
  const Canvas canvas(axis, axis);

  const double low = axis.ticks().front();
  const double high = axis.ticks().back();
  std::string marks =
      fmt::format("<path class=\"diagonal\" d=\"M{}L{}\"/>\n", canvas.point(low, low), canvas.point(high, high));
  // A path each, so that overlapping dots darken and show where they are dense.
  marks += "<g class=\"dots cloud s0\">";
  const size_t stride = std::max<size_t>((plot.x.size() + most_scatter_dots - 1) / most_scatter_dots, 1);
  for (size_t i = 0; i < plot.x.size(); i += stride) {
    if (canvas.can_show(plot.x[i], plot.y[i])) marks += "<path d=\"" + dot(canvas.point(plot.x[i], plot.y[i])) + "\"/>";
  }
  marks += "</g>";
  const std::string note =
      stride > 1 ? fmt::format("<div class=\"legend\">1 in {} of {} points</div>", stride, plot.x.size()) : "";
  return titled_figure(plot.title, canvas.svg(plot.x_label, plot.y_label, marks) + note);
}

}  // namespace tercel
