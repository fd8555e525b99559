#include "data/image/preprocess.h"

#include "tests/data/fixtures.h"

namespace tercel {
namespace {

using Color = Preprocessing::Color;
using Resize = Preprocessing::Resize;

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

double exact_weight(int output, int input, double inputs, double outputs, Resize resize) {
  const double scale = inputs / outputs;
  if (resize == Resize::area) {
    return std::max(std::min((output + 1) * scale, input + 1.0) - std::max(output * scale, input + 0.0), 0.0) / scale;
  }
  return std::max(1 - std::abs(std::clamp((output + 0.5) * scale - 0.5, 0.0, inputs - 1) - input), 0.0);
}

double exact_level(const Image& frame, const Preprocessing& settings, int x, int y, int channel) {
  const int left = std::lround(settings.crop.left * frame.width());
  const int top = std::lround(settings.crop.top * frame.height());
  const int width = std::lround(settings.crop.right * frame.width()) - left;
  const int height = std::lround(settings.crop.bottom * frame.height()) - top;
  double sum = 0;
  for (int j = 0; j < height; ++j) {
    const double down = exact_weight(y, j, height, settings.height, settings.resize);
    for (int i = 0; down > 0 && i < width; ++i) {
      const uint8_t* p = frame.at(left + i, top + j);
      const double level = frame.channels() == 1          ? p[0]
                           : settings.color == Color::rgb ? p[channel]
                                                          : 0.299 * p[0] + 0.587 * p[1] + 0.114 * p[2];
      sum += down * exact_weight(x, i, width, settings.width, settings.resize) * level;
    }
  }
  return sum;
}

TEST(Preprocess, MatchesDoublePrecisionOnRandomShapes) {
  Random random(7);
  const auto between = [&](int low, int high) { return static_cast<int>(random.integer(low, high)); };
  for (int trial = 0; trial < 200; ++trial) {
    const Image frame = noise(between(4, 90), between(4, 40), random.chance(0.3) ? 1 : 3, trial);
    Preprocessing settings = {
        between(1, 24), between(1, 16), static_cast<Color>(between(0, 1)), {}, static_cast<Resize>(between(0, 1))};
    if (random.chance(0.5))
      settings.crop = {random.uniform(0, 0.3), random.uniform(0, 0.3), random.uniform(0.7, 1), random.uniform(0.7, 1)};
    const Image out = run(settings, frame);
    double worst = 0;
    for (int y = 0; y < out.height(); ++y) {
      for (int x = 0; x < out.width(); ++x) {
        for (int c = 0; c < out.channels(); ++c)
          worst = std::max(worst, std::abs(out.at(x, y)[c] - exact_level(frame, settings, x, y, c)));
      }
    }
    // Each rounding to a byte costs half a level, and turning grey is one more.
    ASSERT_LT(worst, frame.channels() > settings.channels() ? 1.05 : 0.55) << "trial " << trial;
  }
}

// Exported models depend on these very bytes, on every processor.
TEST(Preprocess, BytesAreFixedByTheFormat) {
  const auto digest = [](const Preprocessing& settings) {
    const Image out = run(settings, noise(131, 77, 3));
    uint64_t sum = 0;
    for (const uint8_t level : out.pixels()) sum = mix(sum, level);
    return sum;
  };
  EXPECT_EQ(digest({50, 30, Color::grey, {0.1, 0.2, 0.9, 1}, Resize::area}), 15220907577602567162U);
  EXPECT_EQ(digest({50, 90, Color::rgb, {}, Resize::bilinear}), 4980291101291194796U);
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
