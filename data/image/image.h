#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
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

enum class PixelFormat {
  grey,
  rgb,
  bgr,
  yuv420,  // planes of Y, U and V, with one U and V for each square of four pixels
  nv12,    // the same, with U and V in turn in one plane
  yuyv,    // Y, U, Y, V for each pair of pixels
};

// What a YUV frame's numbers mean. rpicam-vid's raw frames are full-range BT.601, and H.264 from 720p up is usually
// limited-range BT.709.
struct YuvCoding {
  enum class Matrix { bt601, bt709 };
  Matrix matrix = Matrix::bt601;
  bool full_range = false;  // or else Y is 16 to 235, and U and V 16 to 240

  bool operator==(const YuvCoding&) const = default;
};

// Someone else's 8-bit pixels, such as a camera's buffer.
struct ImageView {
  const uint8_t* pixels = nullptr;
  int width = 0;
  int height = 0;
  ptrdiff_t stride = 0;  // bytes from one row to the next
  PixelFormat format = PixelFormat::rgb;
  YuvCoding coding;
  const uint8_t* u = nullptr;  // for yuv420, and for nv12 the plane of U and V
  const uint8_t* v = nullptr;  // for yuv420
  ptrdiff_t chroma_stride = 0;

  // A frame whose planes follow each other in one buffer. A `stride` of 0 means no padding. The rows of U and V have
  // half the stride in yuv420, and the same in nv12.
  static ImageView in_buffer(std::span<const uint8_t> buffer, int width, int height, PixelFormat format,
                             YuvCoding coding = {}, ptrdiff_t stride = 0);
  // Rows with no padding, in grey (1 channel) or RGB (3).
  static ImageView packed(const uint8_t* pixels, int width, int height, int channels) {
    return {pixels, width, height, ptrdiff_t{width} * channels, channels == 1 ? PixelFormat::grey : PixelFormat::rgb};
  }

  bool is_yuv() const { return format >= PixelFormat::yuv420; }
  // Of an Image of it.
  int channels() const { return format == PixelFormat::grey ? 1 : 3; }
  const uint8_t* row(int y) const { return pixels + y * stride; }
  // Of a row at `pixels`, without padding.
  ptrdiff_t row_bytes() const;
  // Throws an InputError if the size is out of range, a plane is missing, or a stride is too short.
  void check() const;
};

// Owns packed 8-bit pixels, in grey (1 channel) or RGB (3).
class Image {
 public:
  Image() = default;
  // A black image.
  Image(int width, int height, int channels);
  // A copy. BGR and YUV become RGB.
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
