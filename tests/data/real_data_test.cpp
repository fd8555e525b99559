#include "data/dataset/summary.h"
#include "data/loader/cached_dataset.h"
#include "tests/data/fixtures.h"

namespace tercel {
namespace {

using testing::Each;
using testing::ElementsAre;

class RealData : public testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(real_data(""))) GTEST_SKIP() << "the public data sets are absent; set TERCEL_DATA to their folder";
  }
};

TEST_F(RealData, SixFormsOfAUdacityLogReadAlike) {
  for (const std::string form : {"clean", "decimal-comma", "linux-absolute", "relative-backslash",
                                 "spreadsheet-semicolon", "windows-absolute-exponent"}) {
    SCOPED_TRACE(form);
    const CachedDataset data(read_dataset({real_data("udacity-logs") / (form + ".csv")}, {steering_label}), {8, 8});
    const LabelSummary steering = summarise_labels(data.dataset())[0];
    EXPECT_EQ(steering.count, 12);
    EXPECT_FLOAT_EQ(steering.min, -0.0787459);
    EXPECT_FLOAT_EQ(steering.max, 0.1670138);
    EXPECT_NEAR(steering.mean, 0.01009394, 1e-8);
  }
}

TEST_F(RealData, UdacityKeepsItsOwnSplit) {
  const Dataset dataset = read_dataset({real_data("udacity-sim")}, {steering_label});
  EXPECT_EQ(dataset.train.size(), 3200);
  EXPECT_EQ(dataset.validation.size(), 700);
}

TEST_F(RealData, ZurichHasCollisionsOnBothSidesAndNoSteering) {
  const Dataset dataset = read_dataset({real_data("zurich-bicycle")}, {steering_label, collision_label});
  EXPECT_EQ(summarise_labels(dataset)[0].count, 0);
  EXPECT_THAT(summarise_labels(dataset)[1].class_counts, ElementsAre(1223, 353));
  EXPECT_THAT(summarise_labels(dataset, Subset::validation)[1].class_counts, Each(testing::Gt(40)));
  EXPECT_NEAR(dataset.validation.size(), 0.2 * 1576, 60);
}

TEST_F(RealData, JetbotsEmptyFilesAreNamed) {
  const CachedDataset data(read_dataset({real_data("jetbot-indoor")}, {class_label}), {8, 8}, {.threads = 2});
  EXPECT_EQ(data.dataset().size(Subset::all), 261);
  EXPECT_THAT(data.dataset().skipped,
              testing::AllOf(testing::SizeIs(20), Each(testing::Field(&Skipped::reason, "the file is empty"))));
  EXPECT_THAT(summarise_labels(data.dataset(), Subset::validation)[0].class_counts, Each(testing::Gt(10)));
}

TEST_F(RealData, CamvidAndVocHaveTheirClassesAndSplits) {
  for (const auto& [name, classes, validation] : {std::tuple{"camvid", 11, 101}, {"voc", 21, 109}}) {
    const CachedDataset data(read_dataset({real_data(name)}, {{"mask", LabelSpec::Kind::mask}}), {64, 64},
                             {.threads = 2});
    EXPECT_EQ(data.dataset().validation.size(), validation);
    EXPECT_THAT(summarise_labels(data.dataset())[0].class_counts,
                testing::AllOf(testing::SizeIs(classes), Each(testing::Gt(0))));
  }
}

TEST_F(RealData, CifarHasTenClassesOnBothSides) {
  const Dataset dataset = read_dataset({real_data("cifar10")}, {class_label});
  EXPECT_EQ(dataset.train.size(), 5000);
  EXPECT_THAT(summarise_labels(dataset, Subset::validation)[0].class_counts,
              testing::AllOf(testing::SizeIs(10), Each(testing::Gt(50))));
}

}  // namespace
}  // namespace tercel
