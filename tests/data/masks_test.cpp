#include <spng.h>

#include "data/dataset/mask_coding.h"
#include "data/image/codec.h"
#include "data/image/mask.h"
#include "data/image/mask_codec.h"
#include "data/loader/loader.h"
#include "tests/data/fixtures.h"

namespace tercel {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const LabelSpec mask_label = {"mask", LabelSpec::Kind::mask};

// Every sample of a pixel is its level times `factor`.
std::string png(const Image& levels, uint8_t type, uint8_t depth, int factor = 1) {
  const int channels = type == SPNG_COLOR_TYPE_TRUECOLOR ? 3 : type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA ? 2 : 1;
  const int row_bytes = (levels.width() * channels * depth + 7) / 8;
  std::vector<uint8_t> bytes(static_cast<size_t>(row_bytes) * levels.height());
  for (int y = 0; y < levels.height(); ++y) {
    for (int bit = 0; bit < levels.width() * channels * depth; ++bit) {
      const int value = *levels.at(bit / depth / channels, y) * factor;
      bytes[y * row_bytes + bit / 8] |= (value >> (depth - 1 - bit % depth) & 1) << (7 - bit % 8);
    }
  }
  spng_ihdr header{static_cast<uint32_t>(levels.width()), static_cast<uint32_t>(levels.height()), depth, type};
  spng_plte palette{1U << std::min<int>(depth, 8)};
  for (spng_plte_entry& entry : palette.entries) entry = {200, 100, 50};
  spng_ctx* context = spng_ctx_new(SPNG_CTX_ENCODER);
  spng_set_option(context, SPNG_ENCODE_TO_BUFFER, 1);
  spng_set_ihdr(context, &header);
  if (type == SPNG_COLOR_TYPE_INDEXED) spng_set_plte(context, &palette);
  EXPECT_EQ(spng_encode_image(context, bytes.data(), bytes.size(), SPNG_FMT_RAW, SPNG_ENCODE_FINALIZE), 0);
  size_t size = 0;
  int status = 0;
  void* buffer = spng_get_png_buffer(context, &size, &status);
  std::string file(static_cast<const char*>(buffer), size);
  std::free(buffer);
  spng_ctx_free(context);
  return file;
}

TEST(MaskCodec, EveryKindOfPngGivesTheSameClasses) {
  for (const uint8_t depth : {1, 2, 4, 8, 16}) {
    const Image mask =
        painted(11, 3, 1, [&](int x, int y, int) { return (x * 23 + y) % (1 << std::min<int>(depth, 8)); });
    EXPECT_EQ(decode_mask(png(mask, SPNG_COLOR_TYPE_GRAYSCALE, depth)), mask) << +depth;
    EXPECT_EQ(decode_mask(depth == 16 ? png(mask, SPNG_COLOR_TYPE_GRAYSCALE, 16, 257)
                                      : png(mask, SPNG_COLOR_TYPE_INDEXED, depth)),
              mask)
        << +depth;
    EXPECT_EQ(decode_mask(png(mask, SPNG_COLOR_TYPE_TRUECOLOR, 8)), mask);
    EXPECT_EQ(decode_mask(png(mask, SPNG_COLOR_TYPE_GRAYSCALE_ALPHA, 8)), mask);
    EXPECT_EQ(decode_mask(encode_mask(mask)), mask);
  }
}

TEST(MaskCodec, RefusesWhatHoldsNoClassNumbers) {
  EXPECT_THAT([] { decode_mask(encode_png(noise(4, 4, 3))); }, RefusedWith("is a colour"));
  EXPECT_THAT([] { decode_mask(encode_jpeg(noise(4, 4, 1))); }, RefusedWith("must be a PNG"));
  EXPECT_THAT([] { decode_mask(png(row_of({0, 3}), SPNG_COLOR_TYPE_GRAYSCALE, 16, 100)); },
              RefusedWith("(1, 0) is 300"));
  EXPECT_THAT([] { decode_mask(encode_png(noise(40, 40, 1)).substr(0, 500)); }, RefusedWith("cut short"));
}

class Masks : public testing::Test {
 protected:
  void put_pair(const std::string& image, const std::string& mask, const std::vector<int>& values) const {
    put_file(folder / image, encode_png(row_of(values)));
    put_file(folder / mask, encode_png(row_of(values)));
  }
  void put(const std::string& name, const std::vector<int>& values) const {
    put_pair("images/" + name + ".png", "masks/" + name + ".png", values);
  }
  Dataset read(const LabelSpec& label = mask_label) const { return read_dataset({folder.path()}, {label}, 0); }
  static std::vector<uint8_t> classes_of(const Sample& sample) { return read_class_mask(sample).pixels(); }

  TempFolder folder;
};

TEST_F(Masks, ClassListsAreReadAsPeopleSaveThem) {
  put("a", {0, 1, 2, 255});
  for (const char* text : {"sky\nroad\nparked car", "\xef\xbb\xbfsky \r\nroad\r\nparked car\r\n\r\n",
                           "# ours\n2 parked car\n0,sky\n1: road\n"}) {
    put_file(folder / "classes.txt", text);
    EXPECT_THAT(read().labels[0].classes, ElementsAre("sky", "road", "parked car")) << text;
    EXPECT_THAT(classes_of(read().train[0]), ElementsAre(0, 1, 2, unlabelled));
  }
  put_file(folder / "classes.txt", "sky\nroad\nsky\n");
  EXPECT_THAT([&] { read(); }, RefusedWith("classes.txt:3", "twice"));
  fs::remove(folder / "classes.txt");
  EXPECT_THAT(read().labels[0].classes, ElementsAre("0", "1", "2"));
}

TEST_F(Masks, ValuesThatCountFromOneAreNotTakenForOtherClasses) {
  for (const char* name : {"a", "b", "c"}) put(name, {1, 2, 3});
  put_file(folder / "classes.txt", "sky\nroad\ncar\n");
  EXPECT_THAT([&] { read(); }, RefusedWith("classes.txt", "count from 1"));
  put_file(folder / "classes.txt", "unlabelled\nsky\nroad\ncar\n");
  EXPECT_THAT(classes_of(read().train[0]), ElementsAre(0, 1, 2));
}

TEST_F(Masks, ClassesAreMatchedByName) {
  put("a", {0, 1, 2, 3});
  put_file(folder / "classes.txt", "void\nsky\nroad\ncar\n");
  EXPECT_THAT(classes_of(read().train[0]), ElementsAre(unlabelled, 0, 1, 2));
  LabelSpec label{"mask", LabelSpec::Kind::mask, {"rest", "car"}};
  EXPECT_THAT([&] { read(label); }, RefusedWith("classes.txt", "unknown class 'sky'"));
  label.others = "rest";
  label.ignore = {2};
  EXPECT_THAT(classes_of(read(label).train[0]), ElementsAre(unlabelled, 0, unlabelled, 1));
}

TEST_F(Masks, AMaskThatDoesNotFitNamesItsFile) {
  put_file(folder / "classes.txt", "sky\nroad\n");
  for (const char* name : {"a", "b", "c"}) put(name, {0, 1});
  put("odd", {0, 2});
  EXPECT_THAT([&] { CachedDataset(read(), {2, 1}); }, RefusedWith("masks/odd.png", "is 2", "classes.txt"));
  put_file(folder / "masks/odd.png", encode_png(row_of({0, 1, 1})));
  EXPECT_THAT([&] { CachedDataset(read(), {2, 1}); }, RefusedWith("masks/odd.png", "3x1", "2x1"));
  fs::remove(folder / "masks/odd.png");
  EXPECT_THAT(read().skipped, ElementsAre(testing::Field(&Skipped::file, folder / "images/odd.png")));
}

TEST_F(Masks, CommonConventionsAreFollowedAndNoted) {
  put_file(folder / "classes.txt", "sky\nroad\n");
  for (const char* name : {"a", "b"}) put(name, {0, 1, 2});
  EXPECT_THAT(classes_of(read().train[0]), ElementsAre(0, 1, unlabelled));
  EXPECT_THAT(read().notes, ElementsAre(HasSubstr("the value 2")));
  for (const char* name : {"a", "b"}) put(name, {0, 255});
  EXPECT_THAT(classes_of(read().train[0]), ElementsAre(0, 1));
  EXPECT_THAT(read().notes, ElementsAre(HasSubstr("white is taken as 'road'")));
}

TEST_F(Masks, ATableCanNameThem) {
  put_pair("a.png", "truth/a.png", {1, 0});
  put_file(folder / "labels.csv", "image,mask,steering\na.png,truth\\a.png,0.5\nb.png,,0.1\n");
  const Dataset dataset = read_dataset({folder.path()}, {steering_label, mask_label}, 0);
  EXPECT_THAT(values_of(dataset.train, 1), ElementsAre(1, testing::IsNan()));
  EXPECT_THAT(classes_of(dataset.train[0]), ElementsAre(1, 0));
}

TEST_F(Masks, VocsAugmentedListNeverTrainsOnValidationImages) {
  const std::string root = "VOCdevkit/VOC2012/";
  for (const std::string id : {"t", "v"})
    put_pair(fmt::format("{}JPEGImages/{}.jpg", root, id), fmt::format("{}SegmentationClass/{}.png", root, id), {15});
  put_file(folder / root / "ImageSets/Segmentation/train.txt", "t\r\n");
  put_file(folder / root / "ImageSets/Segmentation/val.txt", "v");
  EXPECT_EQ(read().train.size(), 1);
  EXPECT_EQ(read().labels[0].classes.at(15), "person");

  put_pair(root + "JPEGImages/x.jpg", root + "SegmentationClassAug/x.png", {7});
  put_file(folder / root / "ImageSets/Segmentation/train_aug.txt",
           "t\nv\n/JPEGImages/x.jpg /SegmentationClassAug/x.png\n");
  const Dataset dataset = read();
  ASSERT_EQ(dataset.train.size(), 2);
  EXPECT_THAT(classes_of(dataset.train[1]), ElementsAre(7));
  EXPECT_EQ(dataset.validation.at(0).image.filename(), "v.jpg");
}

TEST_F(Masks, CityscapesGivesItsNineteenTrainIds) {
  for (const std::string name : {"train/ulm/ulm_1", "val/bonn/bonn_1", "test/kiel/kiel_1"}) {
    put_pair("leftImg8bit/" + name + "_leftImg8bit.png", "gtFine/" + name + "_gtFine_labelIds.png",
             {0, 7, 9, 24, 26, 33});
    put_file(folder / ("gtFine/" + name + "_gtFine_color.png"));
  }
  const Dataset dataset = read();
  EXPECT_EQ(dataset.labels[0].classes.size(), 19);
  EXPECT_EQ(dataset.train.size(), 1);
  EXPECT_THAT(classes_of(dataset.validation.at(0)), ElementsAre(unlabelled, 0, unlabelled, 11, 13, 18));

  put_file(folder / "labels.csv", "image,collision\nleftImg8bit/val/bonn/b.png,1\nleftImg8bit/train/ulm/a.png,0\n");
  EXPECT_THAT(values_of(read(collision_label).validation), ElementsAre(1));
  EXPECT_EQ(read().train.size(), 1);
}

TEST_F(Masks, GeometryMovesImageAndMaskAlike) {
  // Each pixel of the image shows its class, so away from the edges of the blocks the two must agree.
  const Image blocks = painted(93, 61, 1, [](int x, int y, int) { return x / 31 + y / 31 * 3; });
  put_file(folder / "images/a.png",
           encode_png(painted(93, 61, 1, [&](int x, int y, int) { return *blocks.at(x, y) * 50; })));
  put_file(folder / "masks/a.png", encode_png(blocks));
  const CachedDataset data(read(),
                           {.width = 47, .height = 33, .color = Preprocessing::Color::grey, .crop = {0.2, 0.1, 1, 1}});
  Loader loader(data, {.augment = {.mirror = true, .shift = 0.2, .rotate = 30, .zoom = 0.3}}, {.batch = 32});
  std::vector<uint8_t> images(32 * data.preprocessing().bytes());
  std::vector<float> labels(32), masks(images.size());
  loader.fill(0, 0, images, labels, masks);
  double agreed = 0, hidden = 0;
  for (size_t i = 0; i < masks.size(); ++i) {
    hidden += masks[i] == unlabelled;
    agreed += masks[i] * 50 == static_cast<float>(images[i]);
    ASSERT_TRUE(masks[i] == unlabelled || images[i] % 250 != 0 || masks[i] * 50 == static_cast<float>(images[i])) << i;
  }
  EXPECT_GT(hidden, 0.1 * static_cast<double>(masks.size()));
  EXPECT_GT(agreed, 0.8 * (static_cast<double>(masks.size()) - hidden));
}

}  // namespace

}  // namespace tercel
