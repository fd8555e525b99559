#include "data/image/radon.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "core/base/random.h"
#include "tests/support/support.h"

namespace tercel {
namespace {

constexpr double pi = std::numbers::pi;

// The definition, step by step and with no symmetries.
std::vector<double> plain_reconstruction(const std::vector<float>& picture, int side) {
  const int bins = static_cast<int>(std::ceil(side * std::numbers::sqrt2)), middle = bins / 2, half = side / 2;
  const double length = std::max(std::bit_ceil(2U * bins), 64U);
  std::vector<double> result(picture.size());
  for (int angle = 0; angle < 100; ++angle) {
    const double cosine = std::cos(pi * angle / 100), sine = std::sin(pi * angle / 100);
    std::vector<double> sums(bins), filtered(bins + 1);
    for (int i = 0; i < bins * bins; ++i) {
      const int u = i / bins - middle, v = i % bins - middle;
      const double x = half + u * cosine + v * sine, y = half - u * sine + v * cosine;
      for (int row = std::max<int>(y, 0); row < std::min<double>(y + 1, side); ++row) {
        for (int column = std::max<int>(x, 0); column < std::min<double>(x + 1, side); ++column)
          sums[u + middle] += picture[row * side + column] * (1 - std::abs(x - column)) * (1 - std::abs(y - row));
      }
    }
    for (int i = 0; i < bins * bins; ++i) {
      const int n = i / bins - i % bins;
      const double ramp = n == 0 ? 0.5 : n % 2 == 0 ? 0 : -2 / std::pow(length * std::sin(pi * n / length), 2);
      filtered[i / bins] += ramp * sums[i % bins];
    }
    for (int i = 0; i < side * side; ++i) {
      const int row = i / side;
      const double place = middle + (i % side - half) * cosine - (row - half) * sine;
      const auto bin = static_cast<int>(place);
      if (place >= 0 && place <= bins - 1)
        result[i] += pi / 200 * std::lerp(filtered[bin], filtered[bin + 1], place - bin);
    }
  }
  return result;
}

TEST(Radon, GivesTheKnownValues) {
  std::vector<float> flat(10000, 100), ramp(10000);
  for (int row = 0; row < 100; ++row) {
    for (int column = 0; column < 100; ++column) ramp[row * 100 + column] = 2.0F * column + 0.5F * row;
  }
  Radon radon(100);
  const auto probes = [&](std::vector<float> picture) {
    radon.reconstruct(picture);
    return std::vector{picture[5050], picture[2070], picture[8010], picture[0]};
  };
  EXPECT_THAT(probes(flat), testing::Pointwise(testing::FloatNear(3e-3), {99.600, 98.130, 98.347, 130.057}));
  EXPECT_THAT(probes(ramp), testing::Pointwise(testing::FloatNear(3e-3), {124.680, 147.099, 57.877, 40.695}));

  for (const bool wrap : {false, true}) {
    std::vector<uint8_t> bytes(10000, 100);
    radon.run(bytes, wrap);
    EXPECT_EQ(bytes[5050], wrap ? 99 + 128 : 99);
    EXPECT_EQ(bytes[0], wrap ? 130 - 256 + 128 : 130);
  }
}

TEST(Radon, EveryKernelGivesTheSameBits) {
  Random random(1);
  std::vector<float> picture(31 * 31);
  for (float& value : picture) value = static_cast<float>(random.integer(0, 255));
  std::vector<float> best = picture;
  Radon(31).reconstruct(best);
  for (const frame::Kernels* kernels : frame::supported_kernels()) {
    std::vector<float> result = picture;
    Radon(31, *kernels).reconstruct(result);
    EXPECT_EQ(result, best) << kernels->name;
  }
}

TEST(Radon, MatchesItsDefinitionAtOtherSizes) {
  for (const int side : {9, 12, 14, 23}) {
    Random random(side);
    std::vector<float> picture(static_cast<size_t>(side) * side);
    for (float& value : picture) value = random.uniform(0, 255);
    const std::vector<double> expected = plain_reconstruction(picture, side);
    Radon(side).reconstruct(picture);
    EXPECT_THAT(picture, testing::Pointwise(testing::FloatNear(2e-3), expected)) << side;
  }
  EXPECT_THAT([] { Radon(1000); }, RefusedWith("up to 256"));
}

}  // namespace
}  // namespace tercel
