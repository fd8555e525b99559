#include "data/image/codec.h"
#include "data/loader/loader.h"
#include "tests/data/fixtures.h"

namespace tercel {
namespace {

using testing::ElementsAre;
using Window = std::vector<int>;

const Preprocessing three_frames{.width = 2, .height = 1, .color = Preprocessing::Color::grey, .frames = 3};

// Frame n's left pixel is n, and its right one 200.
class Windows : public testing::Test {
 protected:
  Windows() {
    for (int n = 0; n < 20; ++n)
      put_file(folder / fmt::format("{}.png", n),
               encode_png(painted(2, 1, 1, [&](int x, int, int) { return x ? 200 : n; })));
  }

  // `row` gives the sequence, the time and the steering of a frame.
  template <class Row>
  CachedDataset record(const Row& row, double validation = 0) const {
    std::string text = "image,sequence,time,steering\n";
    for (int n = 0; n < 20; ++n) text += fmt::format("{}.png,{}\n", n, row(n));
    put_file(folder / "labels.csv", text);
    return {read_dataset({folder.path()}, {steering_label}, validation), three_frames};
  }

  static Window window(const CachedDataset& data, size_t index) {
    std::vector<uint8_t> bytes(6);
    data.fill_input(Subset::all, index, bytes);
    return {bytes[0], bytes[2], bytes[4]};
  }

  TempFolder folder;
};

TEST_F(Windows, NeverSpanTwoFlights) {
  const CachedDataset data = record([](int n) { return fmt::format("{},{},1", n / 10, n); });
  EXPECT_THAT(window(data, 1), ElementsAre(0, 0, 1));
  EXPECT_THAT(window(data, 9), ElementsAre(7, 8, 9));
  EXPECT_THAT(window(data, 10), ElementsAre(10, 10, 10));
}

TEST_F(Windows, NeverSpanTheSplitAPauseOrAnUnreadableFrame) {
  put_file(folder / "10.png");
  const CachedDataset data = record([](int n) { return fmt::format("a,{},1", n < 5 ? n : n + 50); }, 0.2);
  EXPECT_THAT(window(data, 6), ElementsAre(5, 5, 6));
  EXPECT_THAT(window(data, 11), ElementsAre(11, 11, 12));
  EXPECT_THAT(window(data, data.dataset().train.size()), ElementsAre(16, 16, 16));
}

TEST_F(Windows, HoldFramesThatHaveNoLabel) {
  const CachedDataset data =
      record([](int n) { return fmt::format("a,{},{}", n, n == 1 || n == 3 || n == 9 ? "1" : ""); });
  ASSERT_EQ(data.dataset().train.size(), 3);
  EXPECT_THAT(window(data, 0), ElementsAre(0, 0, 1));
  EXPECT_THAT(window(data, 1), ElementsAre(1, 2, 3));
  EXPECT_THAT(window(data, 2), ElementsAre(7, 8, 9));
}

TEST_F(Windows, AreMirroredWhole) {
  const CachedDataset data = record([](int n) { return fmt::format("a,{},1", n); });
  Loader loader(data, {.augment = {.mirror = true}}, {.batch = 20});
  std::vector<uint8_t> images(120);
  std::vector<float> labels(20);
  loader.fill(0, 0, images, labels);
  EXPECT_THAT(labels, testing::IsSupersetOf({-1, 1}));
  for (size_t frame = 0; frame < 60; ++frame) EXPECT_EQ(images[2 * frame] == 200, labels[frame / 3] < 0) << frame;
}

TEST(Cifar, ReadsPlanarRecordsAsStills) {
  const TempFolder folder;
  const auto record = [](char label, char red) {
    return label + std::string(1024, red) + std::string(1024, 2) + std::string(1024, 3);
  };
  put_file(folder / "cifar-10-batches-bin/data_batch_1.bin", record(9, 10) + record(3, 20));
  put_file(folder / "cifar-10-batches-bin/test_batch.bin", record(3, 30));
  const CachedDataset data(read_dataset({folder.path()}, {class_label}), {.width = 1, .height = 1, .frames = 2});
  EXPECT_THAT(data.dataset().labels[0].classes, ElementsAre("cat", "truck"));
  EXPECT_THAT(values_of(data.dataset().train), ElementsAre(1, 0));
  EXPECT_THAT(data.image(Subset::train, 1, 1).pixels(), ElementsAre(20, 2, 3));
  EXPECT_EQ(data.image(Subset::validation, 0).pixels()[0], 30);
  EXPECT_THAT(data.dataset().notes, ElementsAre(testing::HasSubstr("stills")));

  put_file(folder / "cifar-10-batches-bin/data_batch_2.bin", record(1, 1).substr(1));
  EXPECT_THAT([&] { read_dataset({folder.path()}, {class_label}); }, RefusedWith("data_batch_2.bin", "cut short"));
}

}  // namespace

}  // namespace tercel
