#include "data/image/codec.h"

#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/base/error.h"
#include "data/image/jpeg.h"

namespace tercel {
namespace {

// Room for the largest image allowed, uncompressed. It keeps a misnamed video from being read into memory.
constexpr uintmax_t max_file_bytes = 512 << 20;

// stb reads zeros past the end of a file and calls that a success, so it is fed from here, where that shows.
struct StbInput {
  std::string_view rest;
  bool ran_out = false;

  static int read(void* self, char* out, int size) {
    auto& input = *static_cast<StbInput*>(self);
    const size_t count = input.rest.copy(out, size);
    input.rest.remove_prefix(count);
    input.ran_out |= count == 0 && size > 0;
    return static_cast<int>(count);
  }
  static void skip(void* self, int size) {
    std::string_view& rest = static_cast<StbInput*>(self)->rest;
    rest.remove_prefix(std::min<size_t>(size, rest.size()));
  }
  static int at_end(void* self) { return static_cast<StbInput*>(self)->rest.empty(); }
  static constexpr stbi_io_callbacks callbacks = {read, skip, at_end};
};

Image decode_with_stb(std::string_view bytes, std::string_view format) {
  int width = 0;
  int height = 0;
  int stored_channels = 0;
  if (!stbi_info_from_memory(reinterpret_cast<const stbi_uc*>(bytes.data()), static_cast<int>(bytes.size()), &width,
                             &height, &stored_channels)) {
    throw InputError("the {}'s header is damaged, cut short or over the size limit", format);
  }
  check_image_size(width, std::abs(int64_t{height}));  // a BMP stored top-down has a negative height

  const int channels = stored_channels <= 2 ? 1 : 3;
  StbInput input{bytes};
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_callbacks(&StbInput::callbacks, &input, &width, &height, &stored_channels, channels),
      stbi_image_free);
  if (input.ran_out || (!pixels && input.rest.empty())) throw InputError("the {} is cut short or damaged", format);
  if (!pixels) throw InputError("the {} is damaged, or of a kind that cannot be read", format);
  return Image(ImageView::packed(pixels.get(), width, height, channels));
}

}  // namespace

Image decode_image(std::string_view bytes) {
  if (bytes.empty()) throw InputError("the file is empty");
  if (bytes.starts_with("\xff\xd8")) return decode_jpeg(bytes);
  if (bytes.starts_with("\x89PNG")) return decode_with_stb(bytes, "PNG");
  if (bytes.starts_with("BM")) return decode_with_stb(bytes, "BMP");
  throw InputError("not a JPEG, PNG or BMP image");
}

Image read_image(const fs::path& path) {
  std::error_code error;
  if (fs::file_size(path, error) > max_file_bytes && !error) {
    throw InputError("{}: over the limit of {} MB for an image", path.string(), max_file_bytes >> 20);
  }
  const std::string bytes = read_file(path);
  return at_place(path.string(), [&] { return decode_image(bytes); });
}

std::string encode_png(const ImageView& image) {
  const Image packed(image);
  std::string bytes;
  const auto append = [](void* out, void* data, int size) {
    static_cast<std::string*>(out)->append(static_cast<const char*>(data), size);
  };
  if (!stbi_write_png_to_func(append, &bytes, image.width, image.height, image.channels(), packed.at(0, 0), 0)) {
    throw Error("cannot encode a PNG of {}x{}", image.width, image.height);
  }
  return bytes;
}

}  // namespace tercel
