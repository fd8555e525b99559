#include "data/image/colour_rule.h"

#include <array>
#include <cmath>

namespace tercel::frame {
namespace {

// A channel in levels: the factor of each component, and a constant.
using Formula = std::array<double, 4>;

// Of red and blue in grey.
struct Shares {
  double red, blue;
  double green() const { return 1 - red - blue; }
};
constexpr Shares bt601{0.299, 0.114}, bt709{0.2126, 0.0722};

std::array<Formula, 3> rgb_of(YuvCoding coding) {
  const Shares shares = coding.matrix == YuvCoding::Matrix::bt601 ? bt601 : bt709;
  const double luma = coding.full_range ? 1 : 255.0 / 219, chroma = coding.full_range ? 1 : 255.0 / 224;
  const double red = 2 * (1 - shares.red) * chroma, blue = 2 * (1 - shares.blue) * chroma;
  const auto channel = [&](double u, double v) {
    return Formula{luma, u, v, (coding.full_range ? 0 : -16 * luma) - 128 * (u + v)};
  };
  return {channel(0, red), channel(-blue * shares.blue / shares.green(), -red * shares.red / shares.green()),
          channel(blue, 0)};
}

// Always by BT.601's shares, so that a camera's frames give what the RGB pictures of training gave.
Formula grey_of(const std::array<Formula, 3>& rgb) {
  Formula grey;
  for (size_t i = 0; i < grey.size(); ++i)
    grey[i] = bt601.red * rgb[0][i] + bt601.green() * rgb[1][i] + bt601.blue * rgb[2][i];
  return grey;
}

void set_channel(Colours& colours, int channel, const Formula& formula) {
  for (int i = 0; i < 3; ++i) colours.gains[channel][i] = std::lround(std::abs(formula[i]) * (1 << 14));
  // Half a level makes the kernel's shift round, and it adds the 128 back.
  colours.offsets[channel] = static_cast<int16_t>(std::lround(64 * (formula[3] + 0.5 - 128)));
}

}  // namespace

Colours colour_rule(const ImageView& frame, int channels) {
  using enum Colours::Rule;
  if (frame.format == PixelFormat::grey) return {copy, 1, channels};
  const int red = frame.format == PixelFormat::bgr ? 2 : 0;
  if (!frame.is_yuv() && channels == 3) return {copy, 3, 3, {red, 1, 2 - red}};

  std::array<Formula, 3> rgb{};
  rgb[0][red] = rgb[1][1] = rgb[2][2 - red] = 1;
  if (frame.is_yuv()) rgb = rgb_of(frame.coding);
  Colours colours{channels == 1 ? sum : yuv_to_rgb, 3, channels};
  for (int c = 0; c < channels; ++c) set_channel(colours, c, channels == 1 ? grey_of(rgb) : rgb[c]);
  // BT.601's Y is grey already, so U and V are never read.
  if (channels == 1 && colours.gains[0][1] == 0) colours.components = 1;
  return colours;
}

}  // namespace tercel::frame
