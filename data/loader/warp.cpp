#include "data/loader/warp.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "data/image/mask.h"
#include "data/image/pixel_loop.h"

namespace tercel {
namespace {

TERCEL_PIXEL_LOOP void reverse_grey(const uint8_t* pixels, ptrdiff_t count, uint8_t* __restrict out) {
  for (ptrdiff_t x = 0; x < count; ++x) out[x] = pixels[count - 1 - x];
}

void reverse_colour(const uint8_t* pixels, ptrdiff_t count, uint8_t* __restrict out) {
  const auto move = [&](ptrdiff_t x, size_t bytes) { std::memcpy(out + 3 * x, pixels + 3 * (count - 1 - x), bytes); };
  move(0, 3);
  // Four bytes move at once, and the next pixel overwrites the spare one.
#pragma GCC unroll 8
  for (ptrdiff_t x = 1; x < count - 1; ++x) move(x, 4);
  move(count - 1, 3);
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
      (Channels == 1 ? reverse_grey : reverse_colour)(row + left_gap * Channels, kept, middle);
    } else {
      std::memcpy(middle, row + right_gap * Channels, kept * Channels);
    }
    repeat_pixel<Channels>(middle, left_gap, out);
    repeat_pixel<Channels>(middle + (kept - 1) * Channels, right_gap, middle + kept * Channels);
  }
}

// Resampling takes a stretch of a row at a time: it locates the sources, fetches them, and blends them. Only the fetch
// is scalar, since gather instructions are no faster.
constexpr int longest_stretch = 256;
template <class T>
using Stretch = std::array<T, longest_stretch>;

// Where a stretch of the result lies in the source, in pixels.
struct Line {
  float x, y, step_x, step_y;
};

// Calls visit(line, pixels before it, its pixels) for each stretch.
template <class Visit>
void for_each_stretch(const ImageView& image, const Warp& warp, const Visit& visit) {
  const double cosine = std::cos(warp.radians) / warp.zoom, sine = std::sin(warp.radians) / warp.zoom;
  const double flip = warp.mirror ? -1 : 1;
  const double centre_x = (image.width - 1) / 2.0, centre_y = (image.height - 1) / 2.0;
  for (int row = 0; row < image.height; ++row) {
    for (int column = 0; column < image.width; column += longest_stretch) {
      const double u = column - warp.right - centre_x, v = row - warp.down - centre_y;
      const Line line{static_cast<float>(centre_x + flip * (u * cosine + v * sine)),
                      static_cast<float>(centre_y - u * sine + v * cosine), static_cast<float>(flip * cosine),
                      static_cast<float>(-sine)};
      visit(line, ptrdiff_t{row} * image.width + column, std::min(longest_stretch, image.width - column));
    }
  }
}

// The square of four pixels round each point. Its weights are sixteenths, which keeps a blend within 16 bits.
struct Squares {
  Stretch<int32_t> corner;  // the offset of the upper left pixel
  Stretch<uint16_t> across, down;
};

TERCEL_PIXEL_LOOP void locate_squares(const ImageView image, const Line line, int count, Squares& __restrict out) {
  const int channels = image.channels(), stride = static_cast<int>(image.stride);
  const int last_row = std::max(image.height - 2, 0), last_column = std::max(image.width - 2, 0);
  const auto sixteenths = [](float place, int size) {
    return std::min(std::max(static_cast<int>((place + 1 / 32.0F) * 16), 0), 16 * (size - 1));
  };
  for (int i = 0; i < count; ++i) {
    const int x = sixteenths(line.x + static_cast<float>(i) * line.step_x, image.width);
    const int y = sixteenths(line.y + static_cast<float>(i) * line.step_y, image.height);
    const int column = std::min(x >> 4, last_column), row = std::min(y >> 4, last_row);
    out.corner[i] = row * stride + column * channels;
    out.across[i] = x - 16 * column;
    out.down[i] = y - 16 * row;
  }
}

template <class Word>
Word load(const uint8_t* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

// Each 16 bits of a word hold one level, before and after.
template <class Word>
Word blend(Word upper_left, Word upper_right, Word lower_left, Word lower_right, Word across, Word down) {
  constexpr auto levels = static_cast<Word>(0x00ff00ff), halves = static_cast<Word>(0x00800080);
  const auto between = [](Word a, Word b, Word sixteenths) { return static_cast<Word>(16 * a + (b - a) * sixteenths); };
  const Word upper = between(upper_left & levels, upper_right & levels, across);
  const Word lower = between(lower_left & levels, lower_right & levels, across);
  return static_cast<Word>(between(upper, lower, down) + halves) >> 8 & levels;
}

TERCEL_PIXEL_LOOP void blend_grey(const uint8_t* top, const uint8_t* bottom, const Squares& at, int count,
                                  uint8_t* __restrict out) {
  Stretch<uint16_t> upper, lower;
#pragma GCC unroll 8
  for (int i = 0; i < count; ++i) {
    upper[i] = load<uint16_t>(top + at.corner[i]);
    lower[i] = load<uint16_t>(bottom + at.corner[i]);
  }
  for (int i = 0; i < count; ++i)
    out[i] = blend<uint16_t>(upper[i], upper[i] >> 8, lower[i], lower[i] >> 8, at.across[i], at.down[i]);
}

TERCEL_PIXEL_LOOP void blend_colour(const uint8_t* top, const uint8_t* bottom, const Squares& at, int count,
                                    uint8_t* __restrict out) {
  // The word of a right pixel starts a byte early, so that it ends within the picture.
  std::array<Stretch<uint32_t>, 4> words;
#pragma GCC unroll 4
  for (int i = 0; i < count; ++i) {
    const ptrdiff_t corner = at.corner[i];
    words[0][i] = load<uint32_t>(top + corner);
    words[1][i] = load<uint32_t>(top + corner + 2);
    words[2][i] = load<uint32_t>(bottom + corner);
    words[3][i] = load<uint32_t>(bottom + corner + 2);
  }
  Stretch<uint32_t> pixels;
  for (int i = 0; i < count; ++i) {
    const auto from_bit = [&](int bit) {
      return blend<uint32_t>(words[0][i] >> bit, words[1][i] >> (bit + 8), words[2][i] >> bit, words[3][i] >> (bit + 8),
                             at.across[i], at.down[i]);
    };
    pixels[i] = from_bit(0) | from_bit(8) << 8;
  }
#pragma GCC unroll 8
  for (ptrdiff_t i = 0; i < count - 1; ++i) std::memcpy(out + 3 * i, &pixels[i], 4);
  std::memcpy(out + 3 * (count - 1), &pixels[count - 1], 3);
}

void resample(const ImageView& image, const Warp& warp, uint8_t* out) {
  const int channels = image.channels();
  ImageView source = image;
  // A square needs two columns.
  Image doubled;
  if (image.width == 1) {
    doubled = Image(2, image.height, channels);
    for (int i = 0; i < 2 * image.height; ++i) std::copy_n(image.row(i / 2), channels, doubled.at(i % 2, i / 2));
    source = doubled;
  }
  Squares squares;
  for_each_stretch(image, warp, [&](const Line& line, ptrdiff_t first, int count) {
    locate_squares(source, line, count, squares);
    (channels == 1 ? blend_grey : blend_colour)(source.row(0), source.row(source.height > 1), squares, count,
                                                out + first * channels);
  });
}

TERCEL_PIXEL_LOOP void pick_nearest(const ImageView mask, const Line line, int count, float* __restrict out) {
  Stretch<int32_t> offsets, classes;
  Stretch<int32_t> outside;  // `unlabelled` or 0
  for (int i = 0; i < count; ++i) {
    // A cast rounds towards zero, so it is given a pixel more.
    const int x = static_cast<int>(line.x + static_cast<float>(i) * line.step_x + 1.5F) - 1;
    const int y = static_cast<int>(line.y + static_cast<float>(i) * line.step_y + 1.5F) - 1;
    const bool inside = (x | y | (mask.width - 1 - x) | (mask.height - 1 - y)) >= 0;
    offsets[i] = inside ? y * static_cast<int>(mask.stride) + x : 0;
    outside[i] = inside ? 0 : unlabelled;
  }
#pragma GCC unroll 8
  for (int i = 0; i < count; ++i) classes[i] = mask.pixels[offsets[i]];
  for (int i = 0; i < count; ++i) out[i] = static_cast<float>(std::max(classes[i], outside[i]));
}

}  // namespace

void warp_image(const ImageView& image, const Warp& warp, uint8_t* out) {
  if (warp.zoom != 1 || warp.radians != 0) return resample(image, warp, out);
  (image.channels() == 1 ? copy_shifted<1> : copy_shifted<3>)(image, warp, out);
}

void warp_mask(const ImageView& mask, const Warp& warp, float* out) {
  for_each_stretch(mask, warp,
                   [&](const Line& line, ptrdiff_t first, int count) { pick_nearest(mask, line, count, out + first); });
}

Box warp_box(const Box& box, const Warp& warp, int width, int height) {
  const auto moved = [&](float edge, int shift, int size) {
    return 0.5F + (edge - 0.5F) * warp.zoom + static_cast<float>(shift) / static_cast<float>(size);
  };
  return {moved(warp.mirror ? 1 - box.x2 : box.x1, warp.right, width), moved(box.y1, warp.down, height),
          moved(warp.mirror ? 1 - box.x1 : box.x2, warp.right, width), moved(box.y2, warp.down, height)};
}

}  // namespace tercel
