#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace tercel {

// Far above any camera, and low enough that a damaged header cannot claim all the memory.
inline constexpr int max_image_side = 16384;
inline constexpr int64_t max_image_pixels = 100'000'000;

// Throws an InputError unless the size is positive and within the limits.
void check_image_size(int64_t width, int64_t height);

// A part of an image, in pixels.
struct Region {
  int left = 0, top = 0, width = 0, height = 0;
};

enum class PixelFormat { grey, rgb, bgr };

// Someone else's 8-bit pixels, such as a camera's buffer.
struct ImageView {
  const uint8_t* pixels = nullptr;
  int width = 0;
  int height = 0;
  ptrdiff_t stride = 0;  // bytes from one row to the next
  PixelFormat format = PixelFormat::rgb;

  // Rows with no padding, in grey (1 channel) or RGB (3).
  static ImageView packed(const uint8_t* pixels, int width, int height, int channels) {
    return {pixels, width, height, ptrdiff_t{width} * channels, channels == 1 ? PixelFormat::grey : PixelFormat::rgb};
  }

  int channels() const { return format == PixelFormat::grey ? 1 : 3; }
  const uint8_t* row(int y) const { return pixels + y * stride; }
};

// Owns packed 8-bit pixels, in grey (1 channel) or RGB (3).
class Image {
 public:
  Image() = default;
  // A black image.
  Image(int width, int height, int channels);
  // A copy. BGR becomes RGB.
  explicit Image(const ImageView& source);

  int width() const { return width_; }
  int height() const { return height_; }
  int channels() const { return channels_; }
  const std::vector<uint8_t>& pixels() const { return pixels_; }
  uint8_t* at(int x, int y) { return pixels_.data() + offset(x, y); }
  const uint8_t* at(int x, int y) const { return pixels_.data() + offset(x, y); }

  ImageView view() const { return ImageView::packed(pixels_.data(), width_, height_, channels_); }
  operator ImageView() const { return view(); }

  bool operator==(const Image&) const = default;

 private:
  size_t offset(int x, int y) const { return (static_cast<size_t>(y) * width_ + x) * channels_; }

  int width_ = 0;
  int height_ = 0;
  int channels_ = 1;
  std::vector<uint8_t> pixels_;
};

}  // namespace tercel
