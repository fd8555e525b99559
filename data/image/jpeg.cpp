#include "data/image/jpeg.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <memory>

// These two need <cstdio> ahead of them, and this order.
#include <jpeglib.h>
//
#include <jerror.h>

#include "core/base/error.h"
#include "data/image/codec.h"

namespace tercel {
namespace {

constexpr int exif_marker = JPEG_APP0 + 1;

// libjpeg reports a failure through a callback that must not return. This turns it into an exception.
class JpegErrors : public jpeg_error_mgr {
 public:
  JpegErrors() {
    jpeg_std_error(this);
    error_exit = fail;
    emit_message = warn;
  }

  // A failure jumps out of `calls`, so they must own nothing that has a destructor.
  template <class Calls>
  void guard(const Calls& calls) {
    if (setjmp(escape_) != 0) {
      if (msg_code == JWRN_JPEG_EOF) throw InputError("the JPEG is cut short");
      throw InputError("bad JPEG: {}", message_);
    }
    calls();
  }

 private:
  static void fail(j_common_ptr codec) {
    auto* self = static_cast<JpegErrors*>(codec->err);
    self->format_message(codec, self->message_);
    std::longjmp(self->escape_, 1);
  }

  // After these warnings libjpeg would make up the lost pixels. Others, such as the stray bytes that many webcams
  // write, do no harm.
  static void warn(j_common_ptr codec, int /*level*/) {
    const int code = codec->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC) {
      fail(codec);
    }
  }

  std::jmp_buf escape_;
  char message_[JMSG_LENGTH_MAX] = {};
};

template <class State>
struct Codec : State {
  Codec() : State{} { this->err = &errors; }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<State*>(this))); }

  JpegErrors errors;
};

int exif_orientation(jpeg_saved_marker_ptr markers) {
  for (auto* marker = markers; marker; marker = marker->next) {
    const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
        exif_data_new_from_data(marker->data, marker->data_length), exif_data_unref);
    const ExifEntry* entry = exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2) {
      return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
    }
  }
  return 1;
}

Image turn_upright(Image stored, int orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const bool transposed = orientation >= 5;
  const bool reversed_x = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool reversed_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const int width = stored.width();
  const int height = stored.height();
  Image upright(transposed ? height : width, transposed ? width : height, stored.channels());
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const uint8_t* pixel = stored.at(reversed_x ? width - 1 - x : x, reversed_y ? height - 1 - y : y);
      std::copy_n(pixel, stored.channels(), transposed ? upright.at(y, x) : upright.at(x, y));
    }
  }
  return upright;
}

J_COLOR_SPACE color_space(PixelFormat format) {
  return format == PixelFormat::grey ? JCS_GRAYSCALE : format == PixelFormat::bgr ? JCS_EXT_BGR : JCS_RGB;
}

}  // namespace

Image decode_jpeg(std::string_view bytes) {
  Codec<jpeg_decompress_struct> jpeg;
  jpeg.errors.guard([&] {
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(&jpeg, exif_marker, 0xffff);
    jpeg_read_header(&jpeg, TRUE);
  });
  if (jpeg.out_color_space != JCS_GRAYSCALE && jpeg.out_color_space != JCS_RGB) {
    throw InputError("the JPEG is in print colours (CMYK); save it as RGB");
  }
  const int orientation = exif_orientation(jpeg.marker_list);
  Image image(jpeg.image_width, jpeg.image_height, jpeg.num_components);
  jpeg.errors.guard([&] {
    jpeg_start_decompress(&jpeg);
    while (jpeg.output_scanline < jpeg.output_height) {
      JSAMPROW row = image.at(0, jpeg.output_scanline);
      jpeg_read_scanlines(&jpeg, &row, 1);
    }
  });
  return turn_upright(std::move(image), orientation);
}

std::string encode_jpeg(const ImageView& image, int quality) {
  if (image.is_yuv()) return encode_jpeg(Image(image), quality);
  struct Buffer {
    unsigned char* bytes = nullptr;
    unsigned long size = 0;
    ~Buffer() { std::free(bytes); }
  } buffer;
  Codec<jpeg_compress_struct> jpeg;
  jpeg.errors.guard([&] {
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &buffer.bytes, &buffer.size);
    jpeg.image_width = image.width;
    jpeg.image_height = image.height;
    jpeg.input_components = image.channels();
    jpeg.in_color_space = color_space(image.format);
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, quality, TRUE);
    jpeg_start_compress(&jpeg, TRUE);
    for (int y = 0; y < image.height; ++y) {
      auto* row = const_cast<JSAMPROW>(image.row(y));
      jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
  });
  return {reinterpret_cast<const char*>(buffer.bytes), buffer.size};
}

}  // namespace tercel
