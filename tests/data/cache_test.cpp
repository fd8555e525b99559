#include "data/image/codec.h"
#include "data/loader/cached_dataset.h"
#include "tests/data/fixtures.h"

#include <fstream>

namespace tercel {
namespace {

using testing::Contains;
using testing::HasSubstr;

// Twenty of them take 20 MB, which is enough to be worth the disk.
const Preprocessing large_input = {1024, 1024, Preprocessing::Color::grey};

class Cache : public testing::Test {
 protected:
  void SetUp() override {
    setenv("XDG_CACHE_HOME", (folder / "cache").c_str(), 1);
    record("a", 0);
  }
  void TearDown() override { unsetenv("XDG_CACHE_HOME"); }

  void record(const std::string& name, int seed) const {
    std::string text = "image,steering\n";
    for (int i = 0; i < 20; ++i) {
      put_file(folder / name / fmt::format("{}.png", i), encode_png(noise(8, 8, 1, seed + i)));
      text += fmt::format("{0}.png,{0}\n", i);
    }
    put_file(folder / name / "labels.csv", text);
  }

  CachedDataset load(const std::string& name, std::optional<double> megabytes = {},
                     const Preprocessing& input = large_input) {
    decoded = 0;
    return {read_dataset({folder / name}, {steering_label}, 0),
            input,
            {.threads = 2, .megabytes = megabytes, .lasting = true, .progress = [&](size_t done, size_t) {
               decoded = done;
             }}};
  }

  static void expect_true_pixels(const CachedDataset& data) {
    for (size_t i = 0; i < data.dataset().train.size(); ++i) {
      std::vector<uint8_t> pixels(data.preprocessing().bytes());
      Preprocessor(data.preprocessing()).run(read_image(data.dataset().train[i].image), pixels);
      EXPECT_TRUE(data.image(Subset::train, i).pixels() == pixels) << i;
    }
  }

  std::vector<fs::path> files() const { return {fs::directory_iterator(folder / "cache/tercel/images"), {}}; }
  double megabytes_on_disk() const {
    double total = 0;
    for (const fs::path& file : files()) total += static_cast<double>(fs::file_size(file)) / (1 << 20);
    return total;
  }

  TempFolder folder;
  size_t decoded = 0;
};

TEST_F(Cache, ASecondRunDecodesNothingEvenWithNewLabelsOrAfterAMove) {
  const uint64_t first = load("a").fingerprint();
  EXPECT_EQ(decoded, 20);
  fs::rename(folder / "a", folder / "b");
  const CachedDataset again = load("b");
  EXPECT_EQ(decoded, 0);
  EXPECT_EQ(again.fingerprint(), first);
  EXPECT_EQ(again.dataset().train[3].width, 8);
  expect_true_pixels(again);

  std::string labels = read_file(folder / "b/labels.csv");
  put_file(folder / "b/labels.csv", labels.insert(labels.size() - 1, ".5"));
  EXPECT_EQ(load("b").dataset().train[19].labels[0], 19.5);
  EXPECT_EQ(decoded, 0);
}

TEST_F(Cache, IsNeverStale) {
  load("a");
  const auto written = fs::last_write_time(folder / "a/7.png");
  std::ofstream(folder / "a/7.png") << encode_png(noise(8, 8, 1, 99));
  fs::last_write_time(folder / "a/7.png", written);
  expect_true_pixels(load("a"));
  Preprocessing other = large_input;
  other.resize = Preprocessing::Resize::bilinear;
  expect_true_pixels(load("a", {}, other));
}

TEST_F(Cache, DamageOnlyCostsTime) {
  put_file(folder / "a/4.png");
  const uint64_t fingerprint = load("a").fingerprint();
  for (const int offset : {5 << 20, 20}) {
    std::fstream(files().at(0)).seekp(offset) << "damaged";
    const CachedDataset data = load("a");
    EXPECT_EQ(data.fingerprint(), fingerprint);
    EXPECT_EQ(data.dataset().skipped.at(0).reason, "the file is empty");
    expect_true_pixels(data);
  }
}

TEST_F(Cache, TheLeastRecentlyUsedSetMakesRoom) {
  record("b", 100);
  record("c", 200);
  load("b", 50);
  fs::last_write_time(files().at(0), fs::file_time_type::clock::now() - std::chrono::hours(1));
  load("a", 50);
  for (const fs::path& file : files()) fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  load("b", 50);
  load("c", 50);
  EXPECT_LE(megabytes_on_disk(), 50);
  load("b", 50);
  EXPECT_EQ(decoded, 0);
  load("a", 50);
  EXPECT_EQ(decoded, 20);
}

TEST_F(Cache, WhatDoesNotFitIsDecodedEachTime) {
  const CachedDataset data = load("a", 5.5);
  EXPECT_LE(megabytes_on_disk(), 5.5);
  EXPECT_THAT(data.dataset().notes, Contains(HasSubstr("holds 5 of 20")));
  expect_true_pixels(data);
  record("a", 50);
  EXPECT_NO_THROW(data.image(Subset::train, 4));
  EXPECT_THAT([&] { data.image(Subset::train, 5); }, RefusedWith("5.png", "has changed"));
}

TEST_F(Cache, FallsBackOnMemoryWhereItCannotWrite) {
  put_file(folder / "cache");
  const CachedDataset data = load("a");
  EXPECT_THAT(data.dataset().notes, Contains(HasSubstr("cannot cache")));
  expect_true_pixels(data);
}

}  // namespace
}  // namespace tercel
