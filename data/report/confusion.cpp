#include <algorithm>
#include <numeric>

#include "core/base/error.h"
#include "data/report/html.h"
#include "data/report/plots.h"

namespace tercel {
namespace {

// Beyond these the counts no longer fit in the cells, and then the cells no longer fit on the page.
constexpr size_t most_classes_with_counts = 12;
constexpr size_t most_classes_in_grid = 32;
constexpr size_t most_listed_mistakes = 12;
constexpr size_t most_classes_with_level_names = 4;

int64_t row_total(const ConfusionMatrix& matrix, size_t actual) {
  const auto row = matrix.counts.begin() + actual * matrix.classes.size();
  return std::accumulate(row, row + matrix.classes.size(), int64_t{0});
}

// Cells are shaded by their share of the row, so that a rare class shows as clearly as a common one.
std::string grid_html(const ConfusionMatrix& matrix) {
  const size_t classes = matrix.classes.size();
  const bool with_counts = classes <= most_classes_with_counts;
  std::string html = fmt::format("<table class=\"matrix{}{}\"><tr><td></td>",
                                 classes > most_classes_with_level_names ? " many" : "", with_counts ? "" : " dense");
  for (const std::string& name : matrix.classes) html += fmt::format("<th><span>{}</span></th>", escape_html(name));
  html += "</tr>\n";
  for (size_t actual = 0; actual < classes; ++actual) {
    const std::string name = escape_html(matrix.classes[actual]);
    const int64_t total = row_total(matrix, actual);
    html += fmt::format("<tr><th><span>{}</span></th>", name);
    for (size_t predicted = 0; predicted < classes; ++predicted) {
      const int64_t count = matrix.counts[actual * classes + predicted];
      html +=
          fmt::format(R"(<td class="{}" style="--share:{:.2f}" title="{} taken for {}: {} of {}">{}</td>)",
                      count == 0            ? "none"
                      : actual == predicted ? "right"
                                            : "wrong",
                      count == 0 ? 0.0 : static_cast<double>(count) / total, name,
                      escape_html(matrix.classes[predicted]), count, total, with_counts ? std::to_string(count) : "");
    }
    html += "</tr>\n";
  }
  return html + "</table><div class=\"legend\">rows: actual, columns: predicted</div>";
}

std::string commonest_mistakes_html(const ConfusionMatrix& matrix) {
  const size_t classes = matrix.classes.size();
  std::vector<size_t> cells;
  for (size_t cell = 0; cell < matrix.counts.size(); ++cell) {
    if (cell / classes != cell % classes && matrix.counts[cell] > 0) cells.push_back(cell);
  }
  std::ranges::stable_sort(cells, std::greater(), [&](size_t cell) { return matrix.counts[cell]; });
  if (cells.size() > most_listed_mistakes) cells.erase(cells.begin() + most_listed_mistakes, cells.end());

  std::string html =
      "<table class=\"data\"><tr><th>actual</th><th>predicted</th><th class=\"number\">count</th></tr>\n";
  for (const size_t cell : cells) {
    html += fmt::format("<tr><td>{}</td><td>{}</td><td class=\"number\">{} of {}</td></tr>\n",
                        escape_html(matrix.classes[cell / classes]), escape_html(matrix.classes[cell % classes]),
                        matrix.counts[cell], row_total(matrix, cell / classes));
  }
  return html + fmt::format("</table><div class=\"legend\">the commonest mistakes among {} classes</div>", classes);
}

}  // namespace

std::string figure_html(const ConfusionMatrix& matrix) {
  const size_t classes = matrix.classes.size();
  if (matrix.counts.size() != classes * classes) {
    throw Error("plot '{}': {} classes, but {} counts", matrix.title, classes, matrix.counts.size());
  }
  return titled_figure(matrix.title,
                       classes <= most_classes_in_grid ? grid_html(matrix) : commonest_mistakes_html(matrix));
}

}  // namespace tercel
