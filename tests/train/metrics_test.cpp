#include "train/metrics.h"

#include "tests/support/support.h"

namespace tercel {
namespace {

constexpr float missing = std::numeric_limits<float>::quiet_NaN();

void expect_metrics(const Metrics& metrics, const Metrics& expected) {
  for (const Metric& metric : expected)
    EXPECT_NEAR(find_metric(metrics, metric.name), metric.value, 1e-6) << metric.name;
}

TEST(Metrics, Regression) {
  const Head head{"a", Head::Type::regression, {"a"}};
  const Score result = score(head, {{0, 1, 2, 3}, {2, 3, 4, 7}, {1, 2, 3, 4}});
  // The errors are 1, 1, 1, 3, with variance 0.75; the labels' is 1.25.
  expect_metrics(result.metrics, {{"loss", 3}, {"rmse", std::sqrt(3)}, {"mae", 1.5}, {"eva", 0.4}});
  expect_metrics(result.baseline, {{"rmse", std::sqrt(1.25)}, {"eva", 0}});
  EXPECT_FALSE(result.beats_baseline(head));
}

TEST(Metrics, SeveralFlagsArePooledAndMissingOnesSkipped) {
  const Score result = score({"free", Head::Type::binary, {"left", "right"}},
                             {{0, 1, 2}, {0.9, 0.5, 0.2, 0.9, 0.8, 0.1}, {1, 1, 1, missing, 1, 0}});
  EXPECT_THAT(result.confusion, testing::ElementsAre(1, 0, 1, 3));
  const double loss = -std::log(0.9 * 0.2 * 0.8) / 3 - std::log(0.5 * 0.9) / 2;
  expect_metrics(result.metrics,
                 {{"loss", loss}, {"accuracy", 0.8}, {"precision", 1}, {"recall", 0.75}, {"f1", 6.0 / 7}});
}

TEST(Metrics, ClassesAreAveragedOverThoseThatOccur) {
  const Head head{"c", Head::Type::classes, {"c"}, {"a", "b", "never"}};
  const Score result = score(head, {{0, 1, 2, 3}, {0.8, 0.2, 0, 0.6, 0.4, 0, 0.3, 0.7, 0, 0.1, 0.9, 0}, {0, 0, 0, 1}});
  expect_metrics(result.metrics,
                 {{"accuracy", 0.75}, {"f1", (0.8 + 2.0 / 3) / 2}, {"precision", 0.75}, {"recall", 5.0 / 6}});
  expect_metrics(result.baseline, {{"accuracy", 0.75}, {"recall", 0.5}});
  EXPECT_FALSE(result.beats_baseline(head));
  EXPECT_NEAR(result.sample_losses[2], -std::log(0.3), 1e-6);
}

}  // namespace
}  // namespace tercel
