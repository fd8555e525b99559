#include "data/image/mask_codec.h"

#include <spng.h>

#include <algorithm>
#include <cstdlib>

#include "core/base/error.h"
#include "data/image/draw.h"

namespace tercel {
namespace {

using Context = std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)>;

void check_read(int status) {
  if (status != 0) throw InputError("the PNG is cut short or damaged: {}", spng_strerror(status));
}

// Rows of samples as the file packs them, high bits first.
struct RawPng {
  spng_ihdr header{};
  std::vector<uint8_t> bytes;

  explicit RawPng(std::string_view file) {
    const Context context(spng_ctx_new(0), spng_ctx_free);
    check_read(spng_set_png_buffer(context.get(), file.data(), file.size()));
    check_read(spng_get_ihdr(context.get(), &header));
    check_image_size(header.width, header.height);
    size_t size = 0;
    check_read(spng_decoded_image_size(context.get(), SPNG_FMT_RAW, &size));
    bytes.resize(size);
    check_read(spng_decode_image(context.get(), bytes.data(), size, SPNG_FMT_RAW, 0));
  }

  bool has_colour() const {
    return header.color_type == SPNG_COLOR_TYPE_TRUECOLOR || header.color_type == SPNG_COLOR_TYPE_TRUECOLOR_ALPHA;
  }
  int channels() const {
    const bool alpha =
        header.color_type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA || header.color_type == SPNG_COLOR_TYPE_TRUECOLOR_ALPHA;
    return (has_colour() ? 3 : 1) + alpha;
  }
  const uint8_t* row(int y) const { return &bytes[bytes.size() / header.height * y]; }
  int sample(const uint8_t* row, int index) const {
    const int depth = header.bit_depth, bit = index * depth;
    if (depth == 16) return row[bit / 8] << 8 | row[bit / 8 + 1];
    return row[bit / 8] >> (8 - depth - bit % 8) & ((1 << depth) - 1);
  }
};

// Editors widen 8 bits to 16 by repeating the byte, which also takes 65535 to `unlabelled`.
uint8_t narrowed(int value, int x, int y) {
  if (value > 255 && value % 257 != 0)
    throw InputError("the pixel at ({}, {}) is {}, and no class is above 254", x, y, value);
  return static_cast<uint8_t>(value);
}

}  // namespace

Image decode_mask(std::string_view bytes) {
  if (bytes.empty()) throw InputError("the file is empty");
  if (!bytes.starts_with("\x89PNG")) throw InputError("a mask must be a PNG, which keeps its values exactly");
  const RawPng png(bytes);
  Image mask(static_cast<int>(png.header.width), static_cast<int>(png.header.height), 1);
  const int channels = png.channels();
  for (int y = 0; y < mask.height(); ++y) {
    const uint8_t* row = png.row(y);
    if (channels == 1 && png.header.bit_depth == 8) {
      std::copy_n(row, mask.width(), mask.at(0, y));
      continue;
    }
    for (int x = 0; x < mask.width(); ++x) {
      const int value = png.sample(row, x * channels);
      if (png.has_colour() &&
          (png.sample(row, x * channels + 1) != value || png.sample(row, x * channels + 2) != value))
        throw InputError("the pixel at ({}, {}) is a colour; save masks as grey or palette PNGs of class numbers", x,
                         y);
      *mask.at(x, y) = narrowed(value, x, y);
    }
  }
  return mask;
}

Image read_mask(const fs::path& path) {
  const std::string bytes = read_file(path);
  return at_place(path.string(), [&] { return decode_mask(bytes); });
}

std::string encode_mask(const Image& mask) {
  const auto check = [](int status) {
    if (status != 0) throw Error("cannot encode a mask: {}", spng_strerror(status));
  };
  spng_ihdr header{static_cast<uint32_t>(mask.width()), static_cast<uint32_t>(mask.height()), 8,
                   SPNG_COLOR_TYPE_INDEXED};
  spng_plte palette{256};
  for (int k = 0; k < 256; ++k) {
    const Rgb colour = class_colour(k);
    palette.entries[k] = {colour[0], colour[1], colour[2]};
  }
  const Context context(spng_ctx_new(SPNG_CTX_ENCODER), spng_ctx_free);
  check(spng_set_option(context.get(), SPNG_ENCODE_TO_BUFFER, 1));
  check(spng_set_ihdr(context.get(), &header));
  check(spng_set_plte(context.get(), &palette));
  check(spng_encode_image(context.get(), mask.at(0, 0), mask.pixels().size(), SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE));
  size_t size = 0;
  int status = 0;
  const std::unique_ptr<void, decltype(&std::free)> bytes(spng_get_png_buffer(context.get(), &size, &status),
                                                          std::free);
  check(status);
  return {static_cast<const char*>(bytes.get()), size};
}

}  // namespace tercel
