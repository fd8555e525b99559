#include <set>

#include "tests/data/fixtures.h"

namespace tercel {
namespace {

using testing::Contains;
using testing::ElementsAre;

// Each string is a flight, and each of its digits the collision label of a frame.
fs::path put_flights(const fs::path& folder, const std::vector<std::string>& flights) {
  std::string text = "image,sequence,collision\n";
  for (size_t flight = 0; flight < flights.size(); ++flight) {
    for (size_t i = 0; i < flights[flight].size(); ++i)
      text += fmt::format("{0}_{1}.jpg,{0},{2}\n", flight, i, flights[flight][i]);
  }
  put_file(folder / "labels.csv", text);
  return folder;
}

Dataset split_flights(const std::vector<std::string>& flights, double fraction = 0.2) {
  const TempFolder folder;
  return read_dataset({put_flights(folder.path(), flights)}, {collision_label}, fraction);
}

TEST(Split, KeepsSequencesWholeAndComesCloseToTheFraction) {
  Random random(3);
  for (int trial = 0; trial < 20; ++trial) {
    std::vector<std::string> flights(12);
    for (std::string& flight : flights) flight = std::string(random.integer(5, 20), '0') + '1';
    const Dataset dataset = split_flights(flights, 0.3);
    std::set<int> trained;
    for (const Sample& sample : dataset.train) trained.insert(sample.sequence);
    for (const Sample& sample : dataset.validation) ASSERT_FALSE(trained.contains(sample.sequence));
    EXPECT_NEAR(dataset.validation.size(), 0.3 * dataset.size(Subset::all), 10.5);
  }
}

TEST(Split, PutsARareValueOnBothSides) {
  const Dataset dataset = split_flights({"0001", "0001", "0000", "0000", "0000"});
  EXPECT_THAT(values_of(dataset.train), Contains(1));
  EXPECT_THAT(values_of(dataset.validation), ElementsAre(0, 0, 0, 1));
  EXPECT_THAT(values_of(split_flights({"0000", "0000", "0001"}).train), Contains(1));
}

TEST(Split, CutsInTimeWhenNoSequenceCanBeSpared) {
  EXPECT_THAT(values_of(split_flights({"0000000001"}).validation), ElementsAre(0, 1));
  EXPECT_THAT(values_of(split_flights({"00000", "11111"}).validation), ElementsAre(0, 1));
  EXPECT_TRUE(split_flights({"0101", "0101"}, 0).validation.empty());
}

TEST(Split, EachPathFeedsBothSides) {
  const TempFolder folder;
  put_file(folder / "car/labels.csv", "image,steering\n1.jpg,1\n2.jpg,2\n3.jpg,3\n");
  Dataset dataset =
      read_dataset({folder / "car", put_flights(folder / "bike", {"01", "10"})}, {steering_label, collision_label});
  EXPECT_THAT(values_of(dataset.validation, 0), ElementsAre(3, testing::IsNan(), testing::IsNan()));
  EXPECT_THAT(values_of(dataset.train, 1), ElementsAre(testing::IsNan(), testing::IsNan(), 0, 1));
  EXPECT_NE(dataset.train.front().sequence, dataset.train.back().sequence);

  EXPECT_EQ(&dataset.sample(Subset::all, 4), &dataset.validation[0]);
}

TEST(Split, OverlappingPathsCannotLeak) {
  const TempFolder folder;
  put_file(folder / "labels.csv", "image,steering\ninner/1.jpg,1\ninner/2.jpg,2\ninner/3.jpg,3\n");
  put_file(folder / "inner/labels.csv", "image,steering\n1.jpg,1\n2.jpg,2\n");
  EXPECT_THAT([&] { read_dataset({folder.path(), folder / "inner"}, {steering_label}); },
              RefusedWith("2.jpg", "both train and validate"));
}

TEST(Split, EachClassFolderGivesUpItsLastNames) {
  const TempFolder folder;
  for (int i = 1; i <= 10; ++i) put_file(folder / fmt::format("common/{}.jpg", i));
  for (int i = 1; i <= 2; ++i) put_file(folder / fmt::format("rare/{}.jpg", i));
  std::vector<fs::path> held_out;
  for (const Sample& sample : read_dataset({folder.path()}, {class_label}).validation) held_out.push_back(sample.image);
  EXPECT_THAT(held_out, ElementsAre(folder / "common/9.jpg", folder / "common/10.jpg", folder / "rare/2.jpg"));
}

TEST(Split, OneTableBesideTrainAndValFollowsTheFolders) {
  const TempFolder folder;
  for (const char* name : {"val/1.jpg", "train/2.jpg", "train/3.jpg"}) put_file(folder / name);
  put_file(folder / "labels.csv", "image,steering\nval/1.jpg,1\ntrain/2.jpg,2\ntrain/3.jpg,3\n");
  const Dataset dataset = read_dataset({folder.path()}, {steering_label});
  EXPECT_THAT(values_of(dataset.train), ElementsAre(2, 3));
  EXPECT_THAT(values_of(dataset.validation), ElementsAre(1));
}

}  // namespace
}  // namespace tercel
