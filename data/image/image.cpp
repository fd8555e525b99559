#include "data/image/image.h"

#include <algorithm>

#include "core/base/error.h"
#include "data/image/resampler.h"

namespace tercel {

void check_image_size(int64_t width, int64_t height) {
  if (width < 1 || height < 1) throw InputError("an image of {}x{} has no pixels", width, height);
  if (width > max_image_side || height > max_image_side || width * height > max_image_pixels) {
    throw InputError("an image of {}x{} is over the limit of {} pixels a side and {} megapixels", width, height,
                     max_image_side, max_image_pixels / 1'000'000);
  }
}

ImageView ImageView::in_buffer(std::span<const uint8_t> buffer, int width, int height, PixelFormat format,
                               YuvCoding coding, ptrdiff_t stride) {
  check_image_size(width, height);
  ImageView view{buffer.data(), width, height, stride, format, coding};
  if (stride == 0) view.stride = view.row_bytes();
  if (view.stride < 0) throw InputError("a frame in one buffer cannot have a stride of {}", stride);
  if (format == PixelFormat::yuv420) view.chroma_stride = (view.stride + 1) / 2;
  if (format == PixelFormat::nv12) view.chroma_stride = (view.stride + 1) / 2 * 2;
  const int64_t luma = int64_t{view.stride} * height, chroma = int64_t{view.chroma_stride} * ((height + 1) / 2);
  const int64_t bytes = luma + chroma * (format == PixelFormat::yuv420 ? 2 : 1);
  if (std::ssize(buffer) < bytes)
    throw InputError("a frame of {}x{} takes {} bytes, but its buffer has {}", width, height, bytes, buffer.size());
  if (chroma > 0) view.u = view.pixels + luma;
  if (format == PixelFormat::yuv420) view.v = view.u + chroma;
  view.check();
  return view;
}

ptrdiff_t ImageView::row_bytes() const {
  return format == PixelFormat::yuyv ? (width + 1) / 2 * 4 : is_yuv() ? width : width * channels();
}

void ImageView::check() const {
  check_image_size(width, height);
  if (!pixels) throw InputError("the frame has no pixels");
  if (std::abs(stride) < row_bytes())
    throw InputError("a row stride of {} bytes is too short for {} pixels", stride, width);
  const bool planar = format == PixelFormat::yuv420;
  if (!planar && format != PixelFormat::nv12) return;
  if (!u || (planar && !v)) throw InputError("the frame has no U and V");
  if (std::abs(chroma_stride) < (width + 1) / 2 * (planar ? 1 : 2))
    throw InputError("a stride of {} bytes is too short for the U and V of {} pixels", chroma_stride, width);
}

Image::Image(int width, int height, int channels) : width_(width), height_(height), channels_(channels) {
  check_image_size(width, height);
  if (channels != 1 && channels != 3) throw InputError("an image has 1 or 3 channels, not {}", channels);
  pixels_.resize(offset(0, height));
}

Image::Image(const ImageView& source) : Image(source.width, source.height, source.channels()) {
  if (source.is_yuv()) {
    source.check();
    frame::Resampler(source, {0, 0, width_, height_}, {width_, height_, 3, true}).run(source, pixels_.data());
    return;
  }
  for (int y = 0; y < height_; ++y) std::copy_n(source.row(y), width_ * channels_, at(0, y));
  if (source.format == PixelFormat::bgr) {
    for (size_t i = 0; i < pixels_.size(); i += 3) std::swap(pixels_[i], pixels_[i + 2]);
  }
}

}  // namespace tercel
