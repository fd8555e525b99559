#include "data/loader/augment.h"

#include <complex>
#include <set>

#include "data/loader/warp.h"
#include "tests/data/fixtures.h"

namespace tercel {
namespace {

using testing::ElementsAre;
using Kind = LabelSpec::Kind;

AugmentOptions options_from(const std::string& augment) {
  return DataOptions::read(Config::parse("{\"augment\": {" + augment + "}}", "a.json")).augment;
}

Image warped(const Image& image, const Warp& warp) {
  Image out(image.width(), image.height(), image.channels());
  warp_image(image, warp, out.at(0, 0));
  return out;
}

std::vector<float> mirrored(const std::string& settings, const std::vector<LabelSpec>& labels,
                            std::vector<float> values) {
  LabelMirror(options_from("\"mirror\": true" + settings), labels).apply(values);
  return values;
}

TEST(Warp, ShiftsAndMirrorsExactlyAndRepeatsTheEdge) {
  for (const int channels : {1, 3}) {
    const Image image = noise(21, 6, channels);
    for (const bool mirror : {false, true}) {
      for (const int right : {-30, -4, 0, 3, 21}) {
        const Image expected = painted(21, 6, channels, [&](int x, int y, int c) {
          const int from = std::clamp(x - right, 0, 20);
          return image.at(mirror ? 20 - from : from, std::clamp(y + right / 2, 0, 5))[c];
        });
        EXPECT_EQ(warped(image, {.mirror = mirror, .right = right, .down = -right / 2}), expected);
        // An angle too small to matter takes the resampling path.
        EXPECT_EQ(warped(image, {.mirror = mirror, .radians = 1e-6F, .right = right, .down = -right / 2}), expected);
      }
    }
  }
}

TEST(Warp, TurnsAndZoomsAboutTheCentre) {
  const Image image = noise(9, 9, 3);
  EXPECT_EQ(warped(image, {.radians = std::numbers::pi_v<float> / 2}),
            painted(9, 9, 3, [&](int x, int y, int c) { return image.at(y, 8 - x)[c]; }));
  const auto ramp = [](int slope) {
    return painted(9, 9, 3, [=](int x, int y, int c) { return 128 + slope * (c * (4 - x) + y - 4); });
  };
  EXPECT_EQ(warped(ramp(8), {.zoom = 2}), ramp(4));
}

// The point of the source that a pixel of the result shows, by undoing each change in turn.
std::complex<double> source_of(int x, int y, const Image& image, const Warp& warp) {
  const std::complex<double> centre((image.width() - 1) / 2.0, (image.height() - 1) / 2.0);
  const std::complex<double> point =
      (std::complex<double>(x - warp.right, y - warp.down) - centre) / std::polar<double>(warp.zoom, warp.radians);
  return centre + (warp.mirror ? -std::conj(point) : point);
}

double bilinear(const Image& image, std::complex<double> point, int channel) {
  const double x = std::clamp(point.real(), 0.0, image.width() - 1.0);
  const double y = std::clamp(point.imag(), 0.0, image.height() - 1.0);
  const auto along = [&](double row) {
    return std::lerp(image.at(std::floor(x), row)[channel], image.at(std::ceil(x), row)[channel], x - std::floor(x));
  };
  return std::lerp(along(std::floor(y)), along(std::ceil(y)), y - std::floor(y));
}

TEST(Warp, MatchesPlainSamplingAtAnySize) {
  Random random(1);
  for (const auto& [width, height] : {std::pair{1, 1}, {1, 7}, {7, 1}, {2, 2}, {33, 19}, {257, 40}, {530, 9}}) {
    for (int trial = 0; trial < 6; ++trial) {
      const int channels = trial % 2 == 0 ? 1 : 3;
      const Warp warp{random.chance(0.5), random.uniform(0.5, 1.5), random.uniform(-3, 3) * (trial < 4 ? 0.01F : 1),
                      static_cast<int>(random.integer(-width / 2, width / 2)),
                      static_cast<int>(random.integer(-height / 2, height / 2))};
      const Image image = noise(width, height, channels), mask = noise(width, height, 1);
      const Image result = warped(image, warp);
      std::vector<float> classes(mask.pixels().size());
      warp_mask(mask, warp, classes.data());
      // Where a point lies halfway between two that can be sampled, either will do.
      const auto rounds_clearly = [](std::complex<double> point) {
        return std::max(std::abs(std::remainder(point.real(), 1)), std::abs(std::remainder(point.imag(), 1))) < 0.49;
      };
      const auto rounded = [](std::complex<double> point) {
        return std::complex(std::round(point.real()), std::round(point.imag()));
      };
      for (int i = 0; i < width * height; ++i) {
        const std::complex<double> point = source_of(i % width, i / width, image, warp), nearest = rounded(point);
        for (int c = 0; c < channels && rounds_clearly(point * 16.0); ++c)
          ASSERT_NEAR(result.pixels()[i * channels + c], bilinear(image, rounded(point * 16.0) / 16.0, c), 0.5);
        if (!rounds_clearly(point)) continue;
        const int x = nearest.real(), y = nearest.imag();
        ASSERT_EQ(classes[i], x >= 0 && x < width && y >= 0 && y < height ? *mask.at(x, y) : 255);
      }
    }
  }
}

TEST(LabelMirror, FollowsTheNamesByDefault) {
  const std::vector<LabelSpec> labels = {steering_label,
                                         {"speed"},
                                         {"leftGap"},
                                         {"rightGap"},
                                         {"bright", Kind::flag},
                                         {"turn", Kind::category, {"go_left", "ahead", "go_right"}}};
  EXPECT_THAT(mirrored("", labels, {0.5, 9, 1, NAN, 1, 0}), ElementsAre(-0.5, 9, testing::IsNan(), 1, 1, 2));
  EXPECT_THAT(mirrored("", labels, {0, 0, 0, 0, 0, 1}), ElementsAre(0, 0, 0, 0, 0, 1));
}

TEST(LabelMirror, AsksInsteadOfGuessing) {
  EXPECT_THAT([] { mirrored("", {{"yaw"}}, {1}); }, RefusedWith("data.augment.negate", "'yaw'"));
  EXPECT_THAT(mirrored(R"(, "negate": "yaw")", {{"yaw"}}, {1}), ElementsAre(-1));
  EXPECT_THAT(mirrored(R"(, "negate": [])", {steering_label}, {1}), ElementsAre(1));
  EXPECT_THAT([] { mirrored("", {{"left", Kind::flag}}, {1}); }, RefusedWith("data.augment.swap", "no 'right'"));
  EXPECT_THAT(mirrored(R"(, "swap": ["port", "starboard"])", {{"port"}, {"starboard"}}, {1, 2}), ElementsAre(2, 1));
}

TEST(LabelMirror, RefusesWrongNames) {
  const auto with = [](const char* settings) {
    return [=] { mirrored(settings, {steering_label, collision_label}, {0, 0}); };
  };
  EXPECT_THAT(with(R"(, "negate": ["stering"])"), RefusedWith("negate", "did you mean 'steering'"));
  EXPECT_THAT(with(R"(, "negate": ["collision"])"), RefusedWith("not a number"));
  EXPECT_THAT(with(R"(, "negate": ["steering", "steering"])"), RefusedWith("twice"));
  EXPECT_THAT(with(R"(, "swap": [["steering", "colision"]])"), RefusedWith("swap", "did you mean 'collision'"));
  EXPECT_THAT(with(R"(, "swap": [["steering", "collision"]])"), RefusedWith("one kind"));
  EXPECT_THAT(with(R"(, "swap": [["steering"]])"), RefusedWith("a.json: augment.swap", "pairs"));
}

TEST(Augmenter, MirrorsHalfTheImagesTogetherWithTheirLabels) {
  const Augmenter augmenter(options_from(R"("mirror": true)"), {steering_label});
  const Image image = painted(2, 1, 1, [](int x, int, int) { return x; });
  int flips = 0;
  for (int seed = 0; seed < 400; ++seed) {
    uint8_t out[2] = {};
    float steering[] = {1};
    augmenter.vary(Random(seed), image, steering).apply(image, out);
    ASSERT_EQ(steering[0], out[0] == 1 ? -1 : 1);
    flips += out[0];
  }
  EXPECT_NEAR(flips, 200, 35);
}

TEST(Augmenter, EachChangeSpansItsRange) {
  // The lowest and highest level seen 10 pixels to the right of the centre, where the ramp stands at 150.
  const auto range_under = [](const char* settings) {
    const Augmenter augmenter(options_from(settings), {});
    const Image ramp = painted(41, 41, 1, [](int x, int, int) { return 5 * x; });
    std::vector<uint8_t> out(ramp.pixels().size());
    std::set<int> levels;
    for (int seed = 0; seed < 500; ++seed) {
      augmenter.vary(Random(seed), ramp, {}).apply(ramp, out);
      levels.insert(out[20 * 41 + 30]);
    }
    return std::pair(*levels.begin(), *levels.rbegin());
  };
  EXPECT_EQ(range_under(""), std::pair(150, 150));
  EXPECT_EQ(range_under(R"("shift": 0.1)"), std::pair(130, 170));
  EXPECT_EQ(range_under(R"("rotate": 60)"), std::pair(125, 150));
  EXPECT_EQ(range_under(R"("zoom": 0.25)"), std::pair(140, 167));
  EXPECT_EQ(range_under(R"("brightness": 0.2)"), std::pair(120, 180));
  EXPECT_EQ(range_under(R"("contrast": 0.4)"), std::pair(141, 159));
}

}  // namespace
}  // namespace tercel
