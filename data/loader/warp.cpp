#include "data/loader/warp.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "data/image/mask.h"

namespace tercel {
namespace {

template <int Channels>
void copy_reversed(const uint8_t* pixels, int count, uint8_t* __restrict out) {
  int x = 0;
  if constexpr (Channels == 1) {
    // Baseline x86-64 has no byte shuffle, but it can reverse a word.
    for (uint64_t word = 0; x + 8 <= count; x += 8) {
      std::memcpy(&word, pixels + count - 8 - x, 8);
      word = __builtin_bswap64(word);
      std::memcpy(out + x, &word, 8);
    }
  }
  for (; x < count; ++x) std::memcpy(out + x * Channels, pixels + (count - 1 - x) * Channels, Channels);
}

template <int Channels>
void repeat_pixel(const uint8_t* pixel, int count, uint8_t* __restrict out) {
  for (int x = 0; x < count; ++x) std::memcpy(out + x * Channels, pixel, Channels);
}

template <int Channels>
void copy_shifted(const ImageView& image, const Warp& warp, uint8_t* out) {
  const int left_gap = std::clamp(warp.right, 0, image.width - 1);
  const int right_gap = std::clamp(-warp.right, 0, image.width - 1);
  const int kept = image.width - left_gap - right_gap;
  for (int y = 0; y < image.height; ++y, out += image.width * Channels) {
    const uint8_t* row = image.row(std::clamp(y - warp.down, 0, image.height - 1));
    uint8_t* middle = out + left_gap * Channels;
    if (warp.mirror) {
      copy_reversed<Channels>(row + left_gap * Channels, kept, middle);
    } else {
      std::memcpy(middle, row + right_gap * Channels, kept * Channels);
    }
    repeat_pixel<Channels>(middle, left_gap, out);
    repeat_pixel<Channels>(middle + (kept - 1) * Channels, right_gap, middle + kept * Channels);
  }
}

// A pixel's channels lie 16 bits apart in one word, so that one multiplication serves them all.
template <int Channels>
uint64_t spread(const uint8_t* pixel) {
  uint64_t lanes = 0;
  for (int c = 0; c < Channels; ++c) lanes |= uint64_t{pixel[c]} << (16 * c);
  return lanes;
}

// The weights have 4 bits each way, which keeps the sum within a lane.
template <int Channels>
void blend(const uint8_t* corner, ptrdiff_t to_right, ptrdiff_t to_below, uint64_t across, uint64_t down,
           uint8_t* out) {
  const auto between = [](uint64_t a, uint64_t b, uint64_t sixteenths) { return 16 * a + (b - a) * sixteenths; };
  const uint64_t upper = between(spread<Channels>(corner), spread<Channels>(corner + to_right), across);
  const uint64_t lower =
      between(spread<Channels>(corner + to_below), spread<Channels>(corner + to_below + to_right), across);
  const uint64_t lanes = between(upper, lower, down) + 0x008000800080;
  for (int c = 0; c < Channels; ++c) out[c] = static_cast<uint8_t>(lanes >> (16 * c + 8));
}

int64_t fixed(double value) { return std::llround(value * 65536); }

// Where a row of the result lies in the source, in fixed point with 16 bits of fraction.
struct SourceRow {
  int64_t x, y, step_x, step_y;

  SourceRow(const ImageView& image, const Warp& warp, int row, double rounding) {
    const double cosine = std::cos(warp.radians) / warp.zoom;
    const double sine = std::sin(warp.radians) / warp.zoom;
    const double flip = warp.mirror ? -1 : 1;
    const double centre_x = (image.width - 1) / 2.0;
    const double centre_y = (image.height - 1) / 2.0;
    const double u = -warp.right - centre_x;
    const double v = row - warp.down - centre_y;
    x = fixed(centre_x + flip * (u * cosine + v * sine) + rounding);
    y = fixed(centre_y - u * sine + v * cosine + rounding);
    step_x = fixed(flip * cosine);
    step_y = fixed(-sine);
  }
};

// Samples the source to a sixteenth of a pixel.
template <int Channels>
void resample(const ImageView image, const Warp& warp, uint8_t* __restrict out) {
  const int64_t last_x = fixed(image.width - 1);
  const int64_t last_y = fixed(image.height - 1);
  for (int row = 0; row < image.height; ++row) {
    auto [x, y, step_x, step_y] = SourceRow(image, warp, row, 1.0 / 32);
    for (int column = 0; column < image.width; ++column, x += step_x, y += step_y, out += Channels) {
      const auto sample = [&](int64_t at_x, int64_t at_y, ptrdiff_t to_right, ptrdiff_t to_below) {
        blend<Channels>(image.row(at_y >> 16) + (at_x >> 16) * Channels, to_right, to_below, at_x >> 12 & 15,
                        at_y >> 12 & 15, out);
      };
      if (x >= 0 && x < last_x && y >= 0 && y < last_y) [[likely]] {
        sample(x, y, Channels, image.stride);
      } else {
        const int64_t edge_x = std::clamp<int64_t>(x, 0, last_x);
        const int64_t edge_y = std::clamp<int64_t>(y, 0, last_y);
        sample(edge_x, edge_y, edge_x < last_x ? Channels : 0, edge_y < last_y ? image.stride : 0);
      }
    }
  }
}

}  // namespace

void warp_image(const ImageView& image, const Warp& warp, uint8_t* out) {
  const bool grey = image.channels() == 1;
  if (warp.zoom == 1 && warp.radians == 0) {
    (grey ? copy_shifted<1> : copy_shifted<3>)(image, warp, out);
  } else {
    (grey ? resample<1> : resample<3>)(image, warp, out);
  }
}

void warp_mask(const ImageView& mask, const Warp& warp, float* out) {
  for (int row = 0; row < mask.height; ++row) {
    auto [x, y, step_x, step_y] = SourceRow(mask, warp, row, 0.5);
    for (int column = 0; column < mask.width; ++column, x += step_x, y += step_y) {
      const bool inside = x >= 0 && x >> 16 < mask.width && y >= 0 && y >> 16 < mask.height;
      *out++ = inside ? mask.row(y >> 16)[x >> 16] : unlabelled;
    }
  }
}

Box warp_box(const Box& box, const Warp& warp, int width, int height) {
  const auto moved = [&](float edge, int shift, int size) {
    return 0.5F + (edge - 0.5F) * warp.zoom + static_cast<float>(shift) / static_cast<float>(size);
  };
  return {moved(warp.mirror ? 1 - box.x2 : box.x1, warp.right, width), moved(box.y1, warp.down, height),
          moved(warp.mirror ? 1 - box.x1 : box.x2, warp.right, width), moved(box.y2, warp.down, height)};
}

}  // namespace tercel
