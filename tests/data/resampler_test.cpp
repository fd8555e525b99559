#include "data/image/resampler.h"

#include <array>

#include "data/image/codec.h"
#include "tests/data/fixtures.h"

namespace tercel {
namespace {

using enum PixelFormat;
using Matrix = YuvCoding::Matrix;
using Target = frame::Resampler::Target;
using Triple = std::array<double, 3>;

// Each plane in an allocation of its exact size, so that the sanitizer sees any read beyond it.
struct Frame {
  Frame(Random& random, int width, int height, PixelFormat format, YuvCoding coding, int padding = 0)
      : view{nullptr, width, height, 0, format, coding} {
    // Black and white alone bring out the errors of the weights.
    const bool harsh = random.chance(0.3);
    const auto plane = [&](int index, ptrdiff_t stride, int rows) {
      planes[index].resize(stride * rows - padding);
      uint64_t bits = random.integer(1, 1 << 30);
      for (uint8_t *at = planes[index].data(), *end = at + planes[index].size(); at != end; ++at) {
        bits = bits * 6364136223846793005U + 1;
        *at = harsh ? (bits >> 63) * 255 : bits >> 56;
      }
      return planes[index].data();
    };
    view.stride = view.row_bytes() + padding;
    view.pixels = plane(0, view.stride, height);
    if (format != yuv420 && format != nv12) return;
    view.chroma_stride = (width + 1) / 2 * (format == nv12 ? 2 : 1) + padding;
    view.u = plane(1, view.chroma_stride, (height + 1) / 2);
    if (format == yuv420) view.v = plane(2, view.chroma_stride, (height + 1) / 2);
  }

  std::vector<uint8_t> planes[3];
  ImageView view;
};

// Red, green and blue in real numbers, not yet clamped.
Triple exact_colour(const ImageView& frame, int x, int y) {
  const uint8_t* row = frame.row(y);
  const auto at = [&](int i) -> double { return row[i]; };
  if (frame.format == grey) return {at(x), at(x), at(x)};
  if (frame.format == rgb) return {at(3 * x), at(3 * x + 1), at(3 * x + 2)};
  if (frame.format == bgr) return {at(3 * x + 2), at(3 * x + 1), at(3 * x)};
  const ptrdiff_t below = y / 2 * frame.chroma_stride;
  const bool packed = frame.format == yuyv, planar = frame.format == yuv420;
  double luma = at(packed ? 2 * x : x);
  double u = (packed ? row[x / 2 * 4 + 1] : frame.u[below + (planar ? x / 2 : x / 2 * 2)]) - 128;
  double v = (packed ? row[x / 2 * 4 + 3] : planar ? frame.v[below + x / 2] : frame.u[below + x / 2 * 2 + 1]) - 128;
  if (!frame.coding.full_range) {
    luma = (luma - 16) * 255 / 219;
    u *= 255.0 / 224;
    v *= 255.0 / 224;
  }
  if (frame.coding.matrix == Matrix::bt601)
    return {luma + 1.402 * v, luma - 0.344136 * u - 0.714136 * v, luma + 1.772 * u};
  return {luma + 1.5748 * v, luma - 0.187324 * u - 0.468124 * v, luma + 1.8556 * u};
}

// For each output, the inputs that it reads and their weights.
std::vector<std::vector<std::pair<int, double>>> exact_weights(int start, int inputs, int outputs, bool area) {
  std::vector<std::vector<std::pair<int, double>>> all(outputs);
  const double scale = static_cast<double>(inputs) / outputs;
  for (int i = 0; i < outputs; ++i) {
    const double centre = std::clamp((i + 0.5) * scale - 0.5, 0.0, inputs - 1.0);
    for (int j = std::max(static_cast<int>(i * scale) - 1, 0); j < inputs && j < (i + 1) * scale + 1; ++j) {
      const double weight =
          area ? (std::min((i + 1) * scale, j + 1.0) - std::max(i * scale, j + 0.0)) / scale : 1 - std::abs(centre - j);
      if (weight > 0) all[i].emplace_back(start + j, weight);
    }
  }
  return all;
}

double largest_error(const ImageView& frame, const Region& crop, bool area, const Image& out) {
  const auto across = exact_weights(crop.left, crop.width, out.width(), area);
  const auto down = exact_weights(crop.top, crop.height, out.height(), area);
  double worst = 0;
  for (int y = 0; y < out.height(); ++y) {
    for (int x = 0; x < out.width(); ++x) {
      double sum[3] = {};
      for (const auto& [row, row_weight] : down[y]) {
        for (const auto& [column, weight] : across[x]) {
          const Triple colour = exact_colour(frame, column, row);
          for (int c = 0; c < 3; ++c) sum[c] += row_weight * weight * colour[c];
        }
      }
      if (out.channels() == 1) sum[0] = 0.299 * sum[0] + 0.587 * sum[1] + 0.114 * sum[2];
      for (int c = 0; c < out.channels(); ++c)
        worst = std::max(worst, std::abs(out.at(x, y)[c] - std::clamp(sum[c], 0.0, 255.0)));
    }
  }
  return worst;
}

Image resampled(const ImageView& frame, const Region& crop, const Target& target, int threads = 1,
                const frame::Kernels& kernels = frame::best_kernels()) {
  Image out(target.width, target.height, target.channels);
  frame::Resampler(frame, crop, target, threads, kernels).run(frame, out.at(0, 0));
  return out;
}

TEST(FrameKernels, MatchRealArithmeticAndEachOther) {
  Random random(7);
  const auto between = [&](int low, int high) { return static_cast<int>(random.integer(low, high)); };
  for (int trial = 0; trial < 360; ++trial) {
    // Wide ones have many blocks, tall ones several bands, and the narrowest less than a vector.
    const bool wide = trial % 5 == 0, tall = trial % 5 == 1;
    const int width = between(1, wide ? 700 : tall ? 20 : 70), height = between(1, wide ? 6 : tall ? 150 : 30);
    const Frame frame(random, width, height, static_cast<PixelFormat>(trial % 6),
                      {static_cast<Matrix>(between(0, 1)), random.chance(0.5)}, between(0, 1) * between(1, 9));
    Region crop{0, 0, width, height};
    if (random.chance(0.5)) {
      crop = {between(0, width - 1), between(0, height - 1)};
      crop.width = between(1, width - crop.left);
      crop.height = between(1, height - crop.top);
    }
    const Target target{between(1, wide && random.chance(0.7) ? 300 : 24),
                        between(1, wide   ? 4
                                   : tall ? 50
                                          : 20),
                        random.chance(0.4) ? 1 : 3, random.chance(0.6)};
    const Image out = resampled(frame.view, crop, target);
    ASSERT_LT(largest_error(frame.view, crop, target.area, out), frame.view.is_yuv() ? 0.9 : 0.7) << "trial " << trial;
    for (const frame::Kernels* kernels : frame::supported_kernels())
      ASSERT_EQ(resampled(frame.view, crop, target, between(1, 3), *kernels), out) << kernels->name << ", " << trial;
  }
}

// Exported models depend on these very bytes, on every processor.
TEST(FrameKernels, GiveTheBytesThatTheFormatFixes) {
  std::vector<uint64_t> digests;
  for (const PixelFormat format : {grey, rgb, bgr, yuv420, nv12, yuyv}) {
    Random random(1);
    uint64_t& digest = digests.emplace_back();
    for (const YuvCoding coding : {YuvCoding{Matrix::bt601, true}, YuvCoding{Matrix::bt709, false}}) {
      const Frame frame(random, 131, 77, format, coding);
      for (const Target& target : {Target{50, 30, 1, true}, {50, 90, 3, false}, {3, 2, 3, true}}) {
        const Image out = resampled(frame.view, {13, 15, 105, 62}, target);
        for (const uint8_t level : out.pixels()) digest = mix(digest, level);
      }
    }
  }
  EXPECT_THAT(digests, testing::ElementsAre(484691188360922910U, 12753977067472855328U, 2522568366692549928U,
                                            3537960965991128395U, 18442698963749458680U, 17395116177541931152U));
}

TEST(FrameKernels, KeepAFlatPictureFlatAtAnyScale) {
  for (const int level : {0, 1, 127, 254, 255}) {
    const Image flat = painted(700, 75, 1, [&](int, int, int) { return level; });
    for (const Target& target : {Target{1, 1, 1, true}, {47, 5, 1, true}, {47, 5, 3, true}, {801, 9, 1, false}})
      EXPECT_THAT(resampled(flat, {0, 0, 700, 75}, target).pixels(), testing::Each(level));
  }
}

TEST(YuvFrame, ColourBarsBecomeTheirRgb) {
  const auto colour = [](uint8_t y, uint8_t u, uint8_t v, YuvCoding coding) {
    const std::array pair{y, u, y, v};
    return Image(ImageView::in_buffer(pair, 1, 1, yuyv, coding)).pixels();
  };
  const auto near = [](auto... levels) {
    return testing::ElementsAre(testing::AllOf(testing::Ge(levels - 1), testing::Le(levels + 1))...);
  };
  EXPECT_THAT(colour(16, 128, 128, {}), testing::Each(0));
  EXPECT_THAT(colour(235, 128, 128, {}), testing::Each(255));
  EXPECT_THAT(colour(81, 90, 240, {}), near(255, 0, 0));
  EXPECT_THAT(colour(29, 255, 107, {Matrix::bt601, true}), near(0, 0, 255));
  EXPECT_THAT(colour(173, 42, 26, {Matrix::bt709}), near(0, 255, 0));
}

TEST(YuvFrame, PlanesAreFoundInAPaddedBuffer) {
  const std::vector<uint8_t> buffer = noise(64, 9, 1).pixels();
  const ImageView planar = ImageView::in_buffer(buffer, 50, 6, yuv420, {}, 64);
  EXPECT_EQ(planar.u, &buffer[6 * 64]);
  EXPECT_EQ(planar.v, &buffer[6 * 64 + 3 * 32]);
  EXPECT_EQ(planar.chroma_stride, 32);
  EXPECT_EQ(ImageView::in_buffer(buffer, 50, 6, nv12, {}, 64).chroma_stride, 64);
  EXPECT_EQ(encode_jpeg(planar), encode_jpeg(Image(planar)));

  EXPECT_THAT([&] { ImageView::in_buffer(buffer, 50, 7, yuv420, {}, 64); }, RefusedWith("704 bytes", "has 576"));
  EXPECT_THAT([&] { ImageView::in_buffer(buffer, 50, 2, yuyv, {}, 64); }, RefusedWith("stride"));
  EXPECT_THAT([&] { Image({buffer.data(), 8, 8, 8, nv12}); }, RefusedWith("no U and V"));
}

}  // namespace
}  // namespace tercel
