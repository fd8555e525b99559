#include "data/loader/loader.h"

#include <set>

#include "data/dataset/path_fingerprints.h"
#include "data/image/codec.h"
#include "tests/data/fixtures.h"

namespace tercel {
namespace {

using testing::ElementsAre;

const Preprocessing small_input = {6, 4};

struct Batch {
  std::vector<uint8_t> images;
  std::vector<float> labels;

  bool operator==(const Batch&) const = default;
};

class Loading : public testing::Test {
 protected:
  fs::path frame(int number) const { return folder / fmt::format("{}.jpg", number); }

  // A frame's steering is its number, and every tenth is a collision.
  Dataset record(int frames, double validation = 0) {
    std::string text = "image,steering,collision\n";
    for (int i = 0; i < frames; ++i) {
      put_file(frame(i), encode_jpeg(noise(20, 10, 3, i)));
      text += fmt::format("{0}.jpg,{0},{1}\n", i, i % 10 == 0);
    }
    put_file(folder / "labels.csv", text);
    return read_dataset({folder.path()}, {steering_label, collision_label}, validation);
  }

  static Batch fill(Loader& loader, int batch, int epoch, int step) {
    Batch filled = {std::vector<uint8_t>(batch * small_input.bytes()), std::vector<float>(batch * 2)};
    loader.fill(epoch, step, filled.images, filled.labels);
    return filled;
  }

  static std::vector<int> frames_of_epoch(Loader& loader, int batch, int epoch) {
    std::vector<int> numbers;
    for (int step = 0; step < loader.steps_per_epoch(); ++step) {
      const Batch filled = fill(loader, batch, epoch, step);
      for (int i = 0; i < batch; ++i) numbers.push_back(static_cast<int>(filled.labels[2 * i]));
    }
    return numbers;
  }

  TempFolder folder;
};

TEST_F(Loading, CacheBatchAndCameraSeeTheSameBytes) {
  const Dataset dataset = record(10, 0.2);
  for (const double memory_mb : {0.0, 1.0}) {
    const CachedDataset data(dataset, small_input, {.threads = 2, .megabytes = memory_mb});
    const auto as_camera_frame = [&](int number) {
      std::vector<uint8_t> pixels(small_input.bytes());
      Preprocessor(small_input).run(read_image(frame(number)), pixels);
      return pixels;
    };
    EXPECT_EQ(data.image(Subset::validation, 1).pixels(), as_camera_frame(9));
    Loader loader(data, {}, {.batch = 1});
    const Batch batch = fill(loader, 1, 0, 3);
    EXPECT_EQ(batch.images, as_camera_frame(static_cast<int>(batch.labels[0])));
  }
}

TEST_F(Loading, TheRadonStepComesAfterAnyAugmentation) {
  const Preprocessing plain{12, 12, Preprocessing::Color::grey};
  Preprocessing input = plain;
  input.radon = Preprocessing::Tomography::wrapped;
  const Dataset dataset = record(1);
  const CachedDataset data(dataset, input), plain_data(dataset, plain);
  std::vector<uint8_t> pixels(input.bytes()), expected = pixels;
  std::vector<float> labels(dataset.labels.size());
  data.fill_input(Subset::train, 0, pixels);
  Preprocessor(input).run(read_image(frame(0)), expected);
  EXPECT_EQ(pixels, expected);

  const DataOptions options{.augment = {.mirror = true}};
  std::set<std::vector<uint8_t>> seen;
  for (int epoch = 0; epoch < 10; ++epoch) {
    Loader(data, options, {}).fill(epoch, 0, pixels, labels);
    Loader(plain_data, options, {}).fill(epoch, 0, expected, labels);
    apply_radon(input, expected);
    EXPECT_EQ(pixels, expected);
    seen.insert(pixels);
  }
  EXPECT_EQ(seen.size(), 2);
}

TEST_F(Loading, SharesMakeUpTheBatchAndIdentitiesTellInputsApart) {
  const CachedDataset data(record(6), small_input);
  const DataOptions options{.augment = {.mirror = true}};
  Loader whole(data, options, {.batch = 4}), second_half(data, options, {.batch = 4, .share = 1, .shares = 2});
  std::map<size_t, std::set<std::vector<uint8_t>>> seen;
  for (int epoch = 0; epoch < 40; ++epoch) {
    const std::vector<uint8_t> all = fill(whole, 4, epoch, 1).images, half = fill(second_half, 2, epoch, 1).images;
    EXPECT_TRUE(std::ranges::equal(std::span(all).last(half.size()), half));
    seen[whole.identities()[0]].emplace(all.data(), all.data() + small_input.bytes());
  }
  for (const auto& [identity, inputs] : seen) EXPECT_TRUE(identity < whole.distinct_inputs() && inputs.size() == 1);
  EXPECT_GT(seen.size(), 6);
  EXPECT_EQ(Loader(data, {.augment = {.brightness = 0.1}}, {}).distinct_inputs(), 0);
}

TEST_F(Loading, UnreadableImagesAreListedAndLeftOut) {
  const Dataset dataset = record(200, 0.2);
  put_file(frame(3));
  fs::resize_file(frame(50), 700);
  fs::remove(frame(160));
  const CachedDataset data(dataset, small_input, {.threads = 2});
  std::vector<std::string> listed;
  for (const auto& [file, reason] : data.dataset().skipped) listed.push_back(file.filename().string() + " " + reason);
  EXPECT_THAT(listed, ElementsAre("3.jpg the file is empty", "50.jpg the JPEG is cut short",
                                  "160.jpg No such file or directory"));
  EXPECT_EQ(data.dataset().size(Subset::train), 158);
  EXPECT_EQ(data.dataset().sample(Subset::validation, 0).image, frame(161));

  const CachedDataset alone({.train = {{frame(161)}}}, small_input);
  EXPECT_EQ(data.image(Subset::validation, 0), alone.image(Subset::train, 0));
}

TEST_F(Loading, MoreThanATenthUnreadableStops) {
  const Dataset dataset = record(10);
  put_file(frame(4));
  EXPECT_EQ(CachedDataset(dataset, small_input).dataset().train.size(), 9);
  put_file(frame(5));
  EXPECT_THAT([&] { CachedDataset(dataset, small_input); }, RefusedWith("2 of 10", "4.jpg: the file is empty"));
}

TEST_F(Loading, ProgressReachesTheEndAndCanInterrupt) {
  const Dataset dataset = record(70);
  std::vector<size_t> reports;
  const CachedDataset data(dataset, small_input, {.progress = [&](size_t done, size_t) { reports.push_back(done); }});
  EXPECT_THAT(reports, ElementsAre(32, 64, 70));
  EXPECT_THROW(
      CachedDataset(dataset, small_input, {.progress = [](size_t, size_t) { throw std::range_error("stop"); }}),
      std::range_error);
}

TEST_F(Loading, EachPathKeepsItsFingerprintAmongOthersAndUnderAnySplit) {
  record(20);
  put_file(frame(3));
  put_file(folder / "more/a.png", encode_png(noise(4, 4, 1)));
  put_file(folder / "more/other.csv", "image,steering\na.png,1\n");
  const auto fingerprints = [](const std::vector<fs::path>& paths, double validation) {
    return CachedDataset(read_dataset(paths, {steering_label}, validation), small_input).path_fingerprints();
  };
  const fs::path first = folder / "labels.csv", second = folder / "more/other.csv";
  EXPECT_THAT(fingerprints({first, second}, 0.3),
              ElementsAre(path_fingerprints(read_dataset({first}, {steering_label}, 0)).at(0),
                          fingerprints({second}, 0).at(0)));
  EXPECT_NE(fingerprints({first}, 0), fingerprints({second}, 0));
}

TEST_F(Loading, TheFingerprintFollowsPixelsLabelsAndSplitButNotPaths) {
  const auto fingerprint = [](const Dataset& dataset) { return CachedDataset(dataset, small_input).fingerprint(); };
  Dataset dataset = record(5);
  std::set<uint64_t> seen = {fingerprint(dataset)};
  fs::copy_file(frame(0), frame(99));
  dataset.train[0].image = frame(99);
  EXPECT_FALSE(seen.insert(fingerprint(dataset)).second);
  dataset.train[0].image = frame(1);
  EXPECT_TRUE(seen.insert(fingerprint(dataset)).second);
  dataset.train[2].labels[1] = 1;
  EXPECT_TRUE(seen.insert(fingerprint(dataset)).second);
  EXPECT_TRUE(seen.insert(fingerprint(record(5, 0.2))).second);
}

TEST_F(Loading, EachEpochIsANewOrderInFullBatches) {
  const CachedDataset data(record(10), small_input);
  Loader loader(data, {}, {.batch = 4});
  const std::vector<int> first = frames_of_epoch(loader, 4, 0);
  ASSERT_EQ(first.size(), 12);
  EXPECT_EQ(std::set(first.begin(), first.begin() + 10).size(), 10);
  EXPECT_EQ(first[10], first[0]);
  EXPECT_NE(frames_of_epoch(loader, 4, 1), first);

  Loader oversized(data, {}, {.batch = 30});
  EXPECT_THAT(frames_of_epoch(oversized, 30, 0), testing::Contains(7).Times(3));
}

TEST_F(Loading, ABatchDependsOnlyOnSeedEpochAndStep) {
  const CachedDataset data(record(20), small_input);
  const DataOptions options = {.balance = "collision",
                               .augment = {.mirror = true, .shift = 0.2F, .rotate = 5, .contrast = 0.2F}};
  Loader unbroken(data, options, {.batch = 8, .seed = 5, .threads = 1});
  frames_of_epoch(unbroken, 8, 0);
  fill(unbroken, 8, 1, 0);
  Loader resumed(data, options, {.batch = 8, .seed = 5, .threads = 3});
  Loader reseeded(data, options, {.batch = 8, .seed = 6});
  EXPECT_EQ(fill(resumed, 8, 1, 1), fill(unbroken, 8, 1, 1));
  EXPECT_NE(fill(reseeded, 8, 1, 1), fill(unbroken, 8, 1, 1));
}

TEST_F(Loading, BalancingEvensTheValuesAndKeepsTheShareOfTheRest) {
  Dataset dataset = record(50);
  for (int i = 40; i < 50; ++i) dataset.train[i].labels[1] = NAN;
  const CachedDataset data(dataset, small_input);
  Loader loader(data, {.balance = "collision"}, {.batch = 10});
  std::set<int> ever_seen;
  for (int epoch = 0; epoch < 20; ++epoch) {
    const std::vector<int> drawn = frames_of_epoch(loader, 10, epoch);
    for (int i = 0; i < 40; i += 10) EXPECT_EQ(std::ranges::count(drawn, i), 5);
    for (int i = 40; i < 50; ++i) EXPECT_EQ(std::ranges::count(drawn, i), 1);
    ever_seen.insert(drawn.begin(), drawn.end());
  }
  EXPECT_EQ(ever_seen.size(), 50);
  EXPECT_THAT([&] { check_options({.balance = "colision"}, dataset); },
              RefusedWith("data.balance", "did you mean 'collision'"));
  EXPECT_THAT([&] { check_options({.balance = "steering"}, dataset); }, RefusedWith("is a number"));
}

TEST(DataOptions, ReadsEveryKeyAndSurvivesBeingResolved) {
  const Config data =
      Config::parse(R"({"path": "a", "validation": 0.1, "cache_mb": 5, "balance": "class"})", "c.json", "/configs");
  DataOptions::read(data);
  data.refuse_unknown_keys();
  const DataOptions options = DataOptions::read(Config::parse(data.text(), "resolved.json", "/configs"));
  EXPECT_THAT(options.paths, ElementsAre("/configs/a"));
  EXPECT_EQ(options.validation, 0.1);
  EXPECT_EQ(options.cache_mb, 5);
  EXPECT_EQ(options.balance, "class");
  EXPECT_FALSE(options.augment.negate || options.augment.swap) << "these defaults depend on the labels";
}

}  // namespace
}  // namespace tercel
