#include "data/image/codec.h"

#include "data/image/listing.h"
#include "tests/data/fixtures.h"

namespace tercel {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::string big_endian(uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
          static_cast<char>(value)};
}

// One row, stored without compression. stb ignores the checksums.
std::string png_row(uint32_t width, char bits, char color_type, const std::string& samples) {
  const auto chunk = [](const std::string& type, const std::string& body) {
    return big_endian(body.size()) + type + body + "crc.";
  };
  const auto size = static_cast<char>(samples.size() + 1);
  const std::string deflated =
      "\x78\x01\x01"s + size + '\0' + static_cast<char>(~size) + '\xff' + '\0' + samples + "sum.";
  return "\x89PNG\r\n\x1a\n" + chunk("IHDR", big_endian(width) + big_endian(1) + bits + color_type + "\0\0\0"s) +
         chunk("IDAT", deflated) + chunk("IEND", "");
}

const std::string bmp_2x1 = "BM\x3e\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\x02\0\0\0\x01\0\0\0\x01\0\x18\0"s +
                            std::string(24, '\0') + "\1\2\3\4\5\6\0\0"s;

// 8x8 pixels of level 128 in any number of components: every Huffman table has one code, which says "no change".
std::string flat_jpeg(char frame_marker, char components, char last_coefficient) {
  const auto segment = [](char marker, const std::string& body) {
    return "\xff"s + marker + big_endian(body.size() + 2).substr(2) + body;
  };
  std::string frame = "\x08\0\x08\0\x08"s + components;
  std::string scan(1, components);
  for (char id = 1; id <= components; ++id) {
    frame += {id, '\x11', '\0'};
    scan += {id, '\0'};
  }
  const std::string one_code = '\1' + std::string(16, '\0');
  return "\xff\xd8" + segment('\xdb', '\0' + std::string(64, '\1')) + segment(frame_marker, frame) +
         segment('\xc4', '\0' + one_code) + segment('\xc4', '\x10' + one_code) +
         segment('\xda', scan + '\0' + last_coefficient + '\0') + "\0\xff\xd9"s;
}

TEST(Codec, PngIsLosslessAndJpegIsClose) {
  for (const int channels : {1, 3}) {
    const Image rough = noise(13, 7, channels);
    EXPECT_EQ(decode_image(encode_png(rough)), rough);
    const Image smooth = painted(33, 17, channels, [](int x, int y, int c) { return 2 * x + 3 * y + 50 * c; });
    EXPECT_LE(largest_difference(decode_image(encode_jpeg(smooth, 98)), smooth), 5);
  }
}

TEST(Codec, EncodesBgrWithPaddedRows) {
  const uint8_t pixels[] = {10, 20, 200, 99, 10, 20, 200, 99};
  const ImageView view = {pixels, 1, 2, 4, PixelFormat::bgr};
  const Image expected = painted(1, 2, 3, [&](int, int, int c) { return pixels[2 - c]; });
  EXPECT_EQ(decode_image(encode_png(view)), expected);
  EXPECT_LE(largest_difference(decode_image(encode_jpeg(view, 100)), expected), 2);
}

TEST(Codec, ReadsAlphaSixteenBitsBmpAndProgressive) {
  EXPECT_THAT(decode_image(png_row(1, 8, 6, "\1\2\3\x80")).pixels(), ElementsAre(1, 2, 3));
  EXPECT_THAT(decode_image(png_row(2, 8, 4, "\7\x80\x09\x80")).pixels(), ElementsAre(7, 9));
  EXPECT_THAT(decode_image(png_row(2, 16, 0, "\x12\x34\xff\xff")).pixels(), ElementsAre(0x12, 0xff));
  EXPECT_THAT(decode_image(bmp_2x1).pixels(), ElementsAre(3, 2, 1, 6, 5, 4));
  EXPECT_EQ(decode_image(flat_jpeg('\xc2', 3, 0)), painted(8, 8, 3, [](int, int, int) { return 128; }));
}

TEST(Codec, TurnsAllEightOrientationsUpright) {
  // The upright picture is the blocks ABC over DEF. These are its stored forms, as the EXIF standard lists them.
  const std::vector<std::vector<std::string>> stored = {{"ABC", "DEF"},     {"CBA", "FED"},     {"FED", "CBA"},
                                                        {"DEF", "ABC"},     {"AD", "BE", "CF"}, {"CF", "BE", "AD"},
                                                        {"FC", "EB", "DA"}, {"DA", "EB", "FC"}};
  const auto blocks = [](const std::vector<std::string>& rows) {
    return painted(8 * rows[0].size(), 8 * rows.size(), 1,
                   [&](int x, int y, int) { return 40 * (rows[y / 8][x / 8] - 'A'); });
  };
  for (char orientation = 1; orientation <= 8; ++orientation) {
    const std::string exif =
        "\xff\xe1\0\x22"
        "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s +
        orientation + std::string(6, '\0');
    const std::string jpeg = encode_jpeg(blocks(stored[orientation - 1])).insert(2, exif);
    EXPECT_LE(largest_difference(decode_image(jpeg), blocks(stored[0])), 1) << int{orientation};
  }
}

TEST(Codec, RefusesEveryTruncation) {
  const Image image = noise(16, 16, 3);
  for (const std::string& whole : {encode_jpeg(image), encode_png(image), bmp_2x1}) {
    // The last bytes are an end marker, a checksum or padding.
    for (size_t size = 0; size + 4 < whole.size(); ++size) {
      EXPECT_THROW(decode_image(whole.substr(0, size)), InputError) << size << " of " << whole.size();
    }
    EXPECT_THAT([&] { decode_image(whole.substr(0, whole.size() - 6)); }, RefusedWith("cut short"));
  }
}

TEST(Codec, StrayBytesAreHarmlessAndHideNoTruncation) {
  const std::string clean = encode_jpeg(noise(16, 16, 3));
  const std::string stray = std::string(clean).insert(clean.find("\xff\xdb"), "junk");
  EXPECT_EQ(decode_image(stray), decode_image(clean));
  EXPECT_THAT([&] { decode_image(stray.substr(0, stray.size() - 50)); }, RefusedWith("cut short"));
}

TEST(Codec, NamesTheFileAndTheCause) {
  const TempFolder folder;
  put_file(folder / "a.jpg");
  EXPECT_THAT([&] { read_image(folder / "a.jpg"); }, RefusedWith("a.jpg: the file is empty"));
  EXPECT_THAT([&] { read_image(folder / "b.jpg"); }, RefusedWith("b.jpg: No such file"));
  EXPECT_THAT([] { decode_image("GIF89a"); }, RefusedWith("not a JPEG, PNG or BMP"));
  EXPECT_THAT([] { decode_image(flat_jpeg('\xc0', 4, 63)); }, RefusedWith("CMYK"));
}

TEST(Codec, RefusesAHugeSizeFromTheHeader) {
  std::string jpeg = flat_jpeg('\xc0', 3, 63);
  jpeg.replace(jpeg.find("\xff\xc0") + 5, 4, big_endian(16000 << 16 | 16000));
  EXPECT_THAT([&] { decode_image(jpeg); }, RefusedWith("16000x16000", "100 megapixels"));
  EXPECT_THAT([] { decode_image(png_row(20000, 8, 0, "x")); }, RefusedWith("20000x1", "16384"));
}

TEST(Listing, IsInNumericOrderWithoutHiddenFiles) {
  const TempFolder folder;
  for (const char* name : {"f10.JPG", "f9.png", "f009b.jpeg", "._f1.jpg", "notes.txt", "sub.jpg/f0.jpg"})
    put_file(folder / name);
  EXPECT_THAT(list_images(folder.path()), ElementsAre(folder / "f9.png", folder / "f009b.jpeg", folder / "f10.JPG"));
  EXPECT_THAT([&] { list_images(folder / "gone"); }, RefusedWith("gone: No such file"));
  EXPECT_TRUE(natural_less("99999999999999999999", "100000000000000000000"));
  EXPECT_NE(natural_less("01", "1"), natural_less("1", "01"));
}

}  // namespace
}  // namespace tercel
