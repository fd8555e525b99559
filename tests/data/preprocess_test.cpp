#include "data/image/preprocess.h"

#include "tests/data/fixtures.h"

namespace tercel {
namespace {

using Color = Preprocessing::Color;

Image run(Preprocessor& preprocessor, const ImageView& frame) {
  const Preprocessing& settings = preprocessor.settings();
  Image out(settings.width, settings.height, settings.channels());
  preprocessor.run(frame, {out.at(0, 0), settings.bytes()});
  return out;
}

Image run(const Preprocessing& settings, const ImageView& frame) {
  Preprocessor preprocessor(settings);
  return run(preprocessor, frame);
}

TEST(Preprocess, AreaTurnsFineStripesToEvenGrey) {
  const Image stripes = painted(640, 4, 1, [](int x, int, int) { return x % 2 * 255; });
  EXPECT_THAT(run({96, 2, Color::grey}, stripes).pixels(),
              testing::Each(testing::AllOf(testing::Ge(114), testing::Le(141))));
}

TEST(Preprocess, DronetsCropCopiesTheBottomCentre) {
  const Config input =
      Config::parse(R"({"size": [200, 200], "color": "grey", "crop": [0.1875, 0.1667, 0.8125, 1]})", "test");
  const Image frame = noise(320, 240, 1);
  EXPECT_EQ(run(Preprocessing::read(input), frame),
            painted(200, 200, 1, [&](int x, int y, int) { return *frame.at(x + 60, y + 40); }));
}

TEST(Preprocess, KeepAspectTakesTheMiddleOfTheCrop) {
  const Config input = Config::parse(R"({"size": [20, 10], "crop": [0, 0.5, 1, 1], "keep_aspect": true})", "test");
  const Image wide = noise(50, 20, 3), tall = noise(20, 60, 3);
  EXPECT_EQ(run(Preprocessing::read(input), wide),
            painted(20, 10, 3, [&](int x, int y, int c) { return wide.at(x + 15, y + 10)[c]; }));
  EXPECT_EQ(run(Preprocessing::read(input), tall),
            painted(20, 10, 3, [&](int x, int y, int c) { return tall.at(x, y + 40)[c]; }));
}

TEST(Preprocess, OneInstanceFollowsChangesOfSizeFormatAndStride) {
  for (const Color color : {Color::rgb, Color::grey}) {
    const Preprocessing settings = {9, 1, color};
    Preprocessor reused(settings);
    for (const int width : {40, 40, 23}) {
      for (const int seed : {1, 2}) {
        const Image rgb = noise(width, 3, 3, seed);
        EXPECT_EQ(run(reused, rgb), run(settings, rgb));
      }
      const Image rgb = noise(width, 3, 3);
      const Image padded_bgr =
          painted(width + 5, 3, 3, [&](int x, int y, int c) { return x < width ? rgb.at(x, y)[2 - c] : 255; });
      EXPECT_EQ(run(reused, {padded_bgr.at(0, 0), width, 3, padded_bgr.view().stride, PixelFormat::bgr}),
                run(settings, rgb));
    }
  }
}

TEST(Preprocess, OneInstanceFollowsAChangeOfYuvCoding) {
  const std::vector<uint8_t> buffer = noise(40, 6, 1).pixels();
  Preprocessor reused({9, 3}, 2);
  for (const bool full_range : {false, true}) {
    const auto frame = ImageView::in_buffer(buffer, 40, 4, PixelFormat::nv12, {.full_range = full_range});
    EXPECT_EQ(run(reused, frame), run({9, 3}, frame));
  }
}

TEST(Preprocess, RefusesWrongSettingsAndBuffers) {
  const auto reading = [](const char* text) { return [=] { Preprocessing::read(Config::parse(text, "a.json")); }; };
  EXPECT_THAT(reading(R"({"size": 200})"), RefusedWith("a.json: size", "[width, height]"));
  EXPECT_THAT(reading(R"({"size": [8, 8], "crop": [60, 40, 260, 240]})"), RefusedWith("crop", "fractions"));
  EXPECT_THAT(reading(R"({"size": [8, 8], "crop": [0.5, 0, 0.5, 1]})"), RefusedWith("crop"));

  const Image frame = noise(4, 4, 3);
  std::vector<uint8_t> out(5);
  EXPECT_THAT([&] { Preprocessor({2, 2}).run(frame, out); }, RefusedWith("12 bytes", "has 5"));
  EXPECT_THAT([&] { run({2, 2}, {frame.at(0, 0), 4, 4, 4}); }, RefusedWith("stride"));
}

TEST(Preprocess, RadonIsTheLastStep) {
  const Image frame = painted(60, 40, 3, [](int, int, int) { return 200; });
  const auto middle = [&](const std::string& radon) {
    const std::string text = R"({"size": [32, 32], "color": "grey", "radon": ")" + radon + "\"}";
    std::vector<uint8_t> out(1024);
    Preprocessor(Preprocessing::read(Config::parse(text, "a.json"))).run(frame, out);
    return out[16 * 32 + 16];
  };
  EXPECT_NEAR(middle("plain"), 200, 10);
  EXPECT_NEAR(middle("wrapped"), 200 - 256 + 128, 10);
  EXPECT_THAT([] { Preprocessing::read(Config::parse(R"({"size": [32, 32], "radon": "plain"})", "a.json")); },
              RefusedWith("radon", "grey, square"));
}

}  // namespace
}  // namespace tercel
