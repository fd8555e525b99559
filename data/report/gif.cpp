#include "data/report/gif.h"

#include <gif_lib.h>

#include <array>
#include <cmath>
#include <memory>

#include "core/base/error.h"

namespace tercel {
namespace {

void check(int status) {
  if (status != GIF_OK) throw Error("cannot encode a GIF");
}

// Each frame has a palette of its own.
void put_frame(GifFileType* gif, const Image& frame, double seconds) {
  const size_t count = frame.pixels().size() / 3;
  std::vector<GifByteType> planes(3 * count), indices(count);
  for (size_t i = 0; i < planes.size(); ++i) planes[i % 3 * count + i / 3] = frame.pixels()[i];
  std::array<GifColorType, 256> colours{};
  int used = colours.size();
  check(GifQuantizeBuffer(frame.width(), frame.height(), &used, &planes[0], &planes[count], &planes[2 * count],
                          indices.data(), colours.data()));

  const GraphicsControlBlock timing{DISPOSAL_UNSPECIFIED, false, static_cast<int>(std::lround(100 * seconds)),
                                    NO_TRANSPARENT_COLOR};
  std::array<GifByteType, 4> block{};
  check(EGifPutExtension(gif, GRAPHICS_EXT_FUNC_CODE, static_cast<int>(EGifGCBToExtension(&timing, block.data())),
                         block.data()));
  const ColorMapObject palette{colours.size(), 8, false, colours.data()};
  // giflib copies the palette over its copy of the last one.
  GifFreeMapObject(gif->Image.ColorMap);
  gif->Image.ColorMap = nullptr;
  check(EGifPutImageDesc(gif, 0, 0, frame.width(), frame.height(), false, &palette));
  check(EGifPutLine(gif, indices.data(), static_cast<int>(count)));
}

}  // namespace

std::string encode_gif(const std::vector<Image>& frames, double seconds_each) {
  std::string bytes;
  const auto append = [](GifFileType* file, const GifByteType* data, int size) {
    static_cast<std::string*>(file->UserData)->append(data, data + size);
    return size;
  };
  const auto close = [](GifFileType* file) { EGifCloseFile(file, nullptr); };
  std::unique_ptr<GifFileType, decltype(close)> gif(EGifOpen(&bytes, append, nullptr), close);
  check(gif ? GIF_OK : GIF_ERROR);
  EGifSetGifVersion(gif.get(), true);
  check(EGifPutScreenDesc(gif.get(), frames.at(0).width(), frames[0].height(), 8, 0, nullptr));
  check(EGifPutExtensionLeader(gif.get(), APPLICATION_EXT_FUNC_CODE));
  check(EGifPutExtensionBlock(gif.get(), 11, "NETSCAPE2.0"));
  check(EGifPutExtensionBlock(gif.get(), 3, "\1\0\0"));  // loop for ever
  check(EGifPutExtensionTrailer(gif.get()));
  for (const Image& frame : frames) put_frame(gif.get(), frame, seconds_each);
  gif.reset();
  return bytes;
}

}  // namespace tercel
