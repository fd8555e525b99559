#include "data/image/image.h"

#include <algorithm>

#include "core/base/error.h"

namespace tercel {

void check_image_size(int64_t width, int64_t height) {
  if (width < 1 || height < 1) throw InputError("an image of {}x{} has no pixels", width, height);
  if (width > max_image_side || height > max_image_side || width * height > max_image_pixels) {
    throw InputError("an image of {}x{} is over the limit of {} pixels a side and {} megapixels", width, height,
                     max_image_side, max_image_pixels / 1'000'000);
  }
}

Image::Image(int width, int height, int channels) : width_(width), height_(height), channels_(channels) {
  check_image_size(width, height);
  if (channels != 1 && channels != 3) throw InputError("an image has 1 or 3 channels, not {}", channels);
  pixels_.resize(offset(0, height));
}

Image::Image(const ImageView& source) : Image(source.width, source.height, source.channels()) {
  for (int y = 0; y < height_; ++y) std::copy_n(source.row(y), width_ * channels_, at(0, y));
  if (source.format == PixelFormat::bgr) {
    for (size_t i = 0; i < pixels_.size(); i += 3) std::swap(pixels_[i], pixels_[i + 2]);
  }
}

}  // namespace tercel
