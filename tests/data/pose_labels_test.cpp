#include "data/image/codec.h"
#include "data/loader/loader.h"
#include "tests/data/fixtures.h"

namespace tercel {
namespace {

using testing::FloatNear;
using testing::Pointwise;

class PoseLabels : public testing::Test {
 protected:
  // A white box on black.
  PoseLabels() {
    put_file(folder / "a.png", encode_png(painted(100, 50, 1, [](int x, int y, int) {
               return x >= 60 && x < 80 && y >= 10 && y < 30 ? 255 : 0;
             })));
  }

  CachedDataset read(const std::string& rows, const Preprocessing::Crop& crop = {}) const {
    std::vector<LabelSpec> labels{{"object", LabelSpec::Kind::object}};
    for (const char* name : Pose::column_names) labels.push_back({name, LabelSpec::Kind::pose});
    put_file(folder / "labels.csv", "image,x1,y1,x2,y2,qw,qx,qy,qz,scale\n" + rows);
    return {read_dataset({folder.path()}, labels, 0), {100, 50, Preprocessing::Color::grey, crop}};
  }

  TempFolder folder;
  const std::string boxed = "a.png,60,10,80,30,-0.6,0,0,0.8,1.5\n";
};

TEST_F(PoseLabels, BecomeFractionsOfTheCrop) {
  const CachedDataset data = read(boxed + "a.png,,,,,,,,,\na.png,5,5,20,20,1,0,0,0,1\n", {0.5, 0, 1, 1});
  EXPECT_THAT(data.dataset().train[0].labels,
              Pointwise(FloatNear(1e-6), std::vector<float>{1, 0.2, 0.2, 0.6, 0.6, 0.6, 0, 0, -0.8, 1.5}));
  EXPECT_THAT(values_of(data.dataset().train), testing::ElementsAre(1, 0, 0));
}

TEST_F(PoseLabels, MistakesNameTheirPlace) {
  EXPECT_THAT([&] { read("a.png,60,10,20,20,1,0,0,0,1\n"); }, RefusedWith("labels.csv:2", "the box is empty"));
  EXPECT_THAT([&] { read("a.png,0.1,0.1,0.5,0.5,1,0,0,0,1\n"); }, RefusedWith("labels.csv:2", "in pixels"));
  EXPECT_THAT([&] { read("a.png,60,10,80,,1,0,0,0,1\n"); }, RefusedWith("labels.csv:2", "go together"));
  EXPECT_THAT([&] { read("a.png,60,10,80,30,90,0,0,0,1\n"); }, RefusedWith("labels.csv:2", "length is 90"));
  EXPECT_THAT([&] { read("a.png,160,10,180,30,1,0,0,0,1\n"); }, RefusedWith("a.png", "outside"));
}

TEST_F(PoseLabels, MoveWithTheImageOrRefuse) {
  const CachedDataset data = read(boxed);
  EXPECT_THAT([&] { check_options({.augment = {.mirror = true}}, data.dataset()); }, RefusedWith("augment.mirror"));
  EXPECT_THAT([&] { check_options({.augment = {.rotate = 5}}, data.dataset()); }, RefusedWith("augment.rotate"));
  Loader loader(data, {.augment = {.shift = 0.3, .zoom = 0.4}}, {.batch = 1});
  std::vector<uint8_t> pixels(5000);
  std::vector<float> labels(10);
  int moved = 0;
  for (int epoch = 0; epoch < 40; ++epoch) {
    loader.fill(epoch, 0, pixels, labels);
    Box white{100, 50, 0, 0};
    for (int i = 0; i < 5000; ++i) {
      const auto [y, x] = std::div(i, 100);
      if (pixels[i] > 127)
        white = {std::min<float>(white.x1, x), std::min<float>(white.y1, y), std::max<float>(white.x2, x + 1),
                 std::max<float>(white.y2, y + 1)};
    }
    const Pose pose = Pose::from_labels(labels);
    EXPECT_GT(pose.box.to_pixels({0, 0, 100, 50}).iou(white), 0.85);
    EXPECT_NEAR(pose.scale, 1.5 * (white.x2 - white.x1) / 20, 0.1);
    moved += pose.scale != 1.5F;
  }
  EXPECT_GT(moved, 15);
}

}  // namespace

}  // namespace tercel
