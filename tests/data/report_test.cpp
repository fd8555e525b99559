#include "data/report/report.h"

#include "data/report/axis.h"
#include "data/report/html.h"
#include "tests/data/fixtures.h"

namespace tercel {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Scale = PlotAxis::Scale;

int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

std::string ticks_for(const std::vector<double>& values, Scale scale = Scale::linear) {
  const PlotAxis axis(values, scale);
  std::string text;
  for (const double tick : axis.ticks()) text += fmt::format("{:g} ", tick);
  return text;
}

TEST(Report, EscapesAllText) {
  const std::string text = "\"><script>";
  Report report(text);
  report.heading(text);
  report.paragraph(text);
  report.highlight(text, text, text);
  report.table({text}, {{text}});
  report.plot(LinePlot{text, text, text, {{text, {0}, {0}}}});
  report.plot(ScatterPlot{text, text, text});
  report.plot(ConfusionMatrix{text, {text}, {1}});
  report.plot(ConfusionMatrix{text, std::vector(40, text), std::vector<int64_t>(1600, 1)});
  report.picture(noise(4, 4, 1), text);
  EXPECT_THAT(report.html(), Not(HasSubstr("<script")));
  EXPECT_THAT(report.html(), HasSubstr("<h1>&quot;&gt;&lt;script&gt;</h1>"));
}

TEST(Report, NeighboursShareAContainerAndLargePicturesShrink) {
  Report report("");
  report.plot(LinePlot{});
  report.plot(ScatterPlot{});
  report.heading("");
  report.plot(LinePlot{});
  report.picture(noise(1600, 400, 1), "");
  const std::string html = report.html();
  EXPECT_EQ(occurrences(html, "<div class=\"plots\">"), 2);
  EXPECT_EQ(occurrences(html, "<div"), occurrences(html, "</div>"));
  EXPECT_THAT(html, HasSubstr("data:image/jpeg;base64,/9j/"));
  EXPECT_LT(html.size(), 40'000);
}

TEST(Report, Base64MatchesTheStandard) {
  EXPECT_THAT((std::array{base64("f"), base64("fo"), base64("foobar"), base64("\xff\xfe\xfd")}),
              ElementsAre("Zg==", "Zm8=", "Zm9vYmFy", "//79"));
}

TEST(Plots, TicksAreRound) {
  EXPECT_EQ(ticks_for({0.03, 0.97}), "0 0.2 0.4 0.6 0.8 1 ");
  EXPECT_EQ(ticks_for({1, 2, 3}), "1 2 3 ");
  EXPECT_EQ(ticks_for({0, NAN, INFINITY}), "-1 0 1 ");
  EXPECT_EQ(ticks_for({0.03, 0.7, 0, -1}, Scale::log), "0.02 0.05 0.1 0.2 0.5 1 ");
  EXPECT_EQ(ticks_for({0.003, 40}, Scale::log), "0.001 0.01 0.1 1 10 100 ");
  EXPECT_DOUBLE_EQ(PlotAxis(std::vector{0.01, 1.0}, Scale::log).fraction(0.1), 0.5);
}

TEST(Plots, AnyRangeLiesWithinAFewTicks) {
  Random random(2);
  for (int trial = 0; trial < 2000; ++trial) {
    const double low = std::pow(10.0, random.uniform(-30, 30));
    const std::vector values = {low, low * (1 + std::pow(10.0, random.uniform(-18, 18)))};
    const PlotAxis axis(values, trial % 2 ? Scale::log : Scale::linear);
    ASSERT_LE(axis.ticks().size(), 9);
    for (const double value : values) ASSERT_NEAR(axis.fraction(value), 0.5, 0.5001) << values[0] << " " << values[1];
  }
}

TEST(Plots, AMissingValueBreaksTheLine) {
  const std::string html = figure_html(LinePlot{.series = {{"", {0, 1, 2, 3, 4}, {0, 1, NAN, 1, 0}}}});
  EXPECT_THAT(html, HasSubstr(R"(d="M66.0 276.0h0L174.5 10.0M391.5 10.0h0L500.0 276.0")"));
}

TEST(Plots, ConfusionHasActualClassesInRowsAndListsMistakesWhenLarge) {
  EXPECT_THAT(figure_html(ConfusionMatrix{"", {"a", "b"}, {6, 2, 0, 0}}),
              HasSubstr("0.25\" title=\"a taken for b: 2 of 8\">2<"));
  ConfusionMatrix large = {.counts = std::vector<int64_t>(100 * 100)};
  for (int i = 0; i < 100; ++i) large.classes.push_back(fmt::format("c{}", i));
  large.counts[7 * 100 + 7] = 5;
  large.counts[7 * 100 + 9] = 3;
  const std::string html = figure_html(large);
  EXPECT_THAT(html, HasSubstr("<td>c7</td><td>c9</td><td class=\"number\">3 of 8</td>"));
  EXPECT_EQ(occurrences(html, "<tr>"), 2);
}

}  // namespace
}  // namespace tercel
