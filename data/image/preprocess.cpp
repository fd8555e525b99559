#include "data/image/preprocess.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "core/base/error.h"
#include "data/image/pixel_loop.h"
#include "data/image/radon.h"

namespace tercel {
namespace {

// The model format fixes these: changing one changes what every exported model sees.
constexpr int weight_bits = 14;
constexpr int carried_bits = 8;  // of fraction, between the vertical and the horizontal pass
constexpr uint16_t red_weight = 19595, green_weight = 38470, blue_weight = 7471;  // 0.299, 0.587, 0.114 in 16 bits

constexpr uint32_t shift_rounding(uint32_t value, int bits) { return (value + (1U << (bits - 1))) >> bits; }

constexpr int weight_of(int64_t part, int64_t whole) {
  return static_cast<int>(((part << (weight_bits + 1)) + whole) / (2 * whole));
}

// The weights of the inputs from `first` on. They sum to exactly one, so a flat image stays flat.
struct Kernel {
  int first = 0;
  std::vector<uint16_t> weights;
};

Kernel area_kernel(int64_t i, int64_t inputs, int64_t outputs) {
  Kernel kernel{static_cast<int>(i * inputs / outputs)};
  int covered = 0;
  for (int64_t j = kernel.first; j * outputs < (i + 1) * inputs; ++j) {
    const int through_j = weight_of(std::min((j + 1) * outputs - i * inputs, inputs), inputs);
    kernel.weights.push_back(through_j - covered);
    covered = through_j;
  }
  return kernel;
}

Kernel bilinear_kernel(int64_t i, int64_t inputs, int64_t outputs) {
  const int64_t unit = 2 * outputs;
  const int64_t centre = std::clamp<int64_t>((2 * i + 1) * inputs - outputs, 0, (inputs - 1) * unit);
  const auto upper = static_cast<uint16_t>(weight_of(centre % unit, unit));
  Kernel kernel{static_cast<int>(centre / unit), {static_cast<uint16_t>((1 << weight_bits) - upper)}};
  if (upper > 0) kernel.weights.push_back(upper);
  return kernel;
}

TERCEL_PIXEL_LOOP void to_grey(const uint8_t* pixels, int count, uint16_t first_weight, uint16_t last_weight,
                               uint8_t* __restrict out) {
  for (int x = 0; x < count; ++x, pixels += 3) {
    out[x] = shift_rounding(first_weight * pixels[0] + green_weight * pixels[1] + last_weight * pixels[2], 16);
  }
}

TERCEL_PIXEL_LOOP void add_weighted(const uint8_t* row, size_t count, uint16_t weight, uint32_t* __restrict sums) {
  for (size_t i = 0; i < count; ++i) sums[i] += weight * row[i];
}

TERCEL_PIXEL_LOOP void round_to_carried_bits(uint32_t* sums, size_t count) {
  for (size_t i = 0; i < count; ++i) sums[i] = shift_rounding(sums[i], weight_bits - carried_bits);
}

// Taps is 0 where the count is not known at compile time.
template <int Channels, int Taps>
void resample_row(const uint32_t* row, std::span<const int> first, const uint16_t* weights, int taps,
                  uint8_t* __restrict out) {
  if (Taps > 0) taps = Taps;
  for (const int start : first) {
    const uint32_t* pixels = row + start * Channels;
    uint32_t sums[Channels] = {};
    for (int tap = 0; tap < taps; ++tap) {
      for (int c = 0; c < Channels; ++c) sums[c] += weights[tap] * pixels[tap * Channels + c];
    }
    for (const uint32_t sum : sums) *out++ = shift_rounding(sum, weight_bits + carried_bits);
    weights += taps;
  }
}

template <int Channels>
auto row_resampler(int taps) {
  constexpr std::array unrolled = {resample_row<Channels, 0>, resample_row<Channels, 1>, resample_row<Channels, 2>,
                                   resample_row<Channels, 3>, resample_row<Channels, 4>};
  return unrolled[taps < std::ssize(unrolled) ? taps : 0];
}

void spread_grey_to_rgb(uint8_t* row, int width) {
  for (int x = width - 1; x >= 0; --x) std::fill_n(row + 3 * x, 3, uint8_t{row[x]});
}

void swap_red_and_blue(uint8_t* row, int width) {
  for (int x = 0; x < width; ++x) std::swap(row[3 * x], row[3 * x + 2]);
}

}  // namespace

Preprocessing Preprocessing::read(const Config& input) {
  const auto size = input.require<std::vector<int>>("size", {1, max_image_side});
  if (size.size() != 2) input.fail("size", "expected [width, height]");
  const auto color = static_cast<Color>(input.choice("color", {"rgb", "grey"}));
  const auto crop = input.get<std::vector<double>>("crop", {0, 0, 1, 1});
  if (crop.size() != 4 || !(0 <= crop[0] && crop[0] < crop[2] && crop[2] <= 1) ||
      !(0 <= crop[1] && crop[1] < crop[3] && crop[3] <= 1)) {
    input.fail("crop", "expected [left, top, right, bottom] as fractions of the frame, such as [0, 0.4, 1, 0.85]");
  }
  const auto resize = static_cast<Resize>(input.choice("resize", {"area", "bilinear"}));
  const auto radon = static_cast<Tomography>(input.choice("radon", {"none", "plain", "wrapped"}));
  if (radon != Tomography::none && (color != Color::grey || size[0] != size[1] || size[0] > Radon::longest_side))
    input.fail("radon", fmt::format("needs a grey, square input of at most {} pixels a side", Radon::longest_side));
  const int frames = input.get("frames", 1, {1, 256});
  return {size[0], size[1], color,  {crop[0], crop[1], crop[2], crop[3]},
          resize,  radon,   frames, input.get("keep_aspect", false)};
}

Shape Preprocessing::shape() const {
  Shape shape{any_batch, height, width, channels()};
  if (frames > 1) shape.insert(shape.begin() + 1, frames);
  return shape;
}

Region Preprocessing::region(int frame_width, int frame_height) const {
  const auto kept = [](int length, double from, double to) {
    const auto edge = [&](double fraction) { return static_cast<int>(std::lround(fraction * length)); };
    const int start = std::clamp(edge(from), 0, length - 1);
    return std::pair{start, std::clamp(edge(to), start + 1, length) - start};
  };
  const auto [left, across] = kept(frame_width, crop.left, crop.right);
  const auto [top, down] = kept(frame_height, crop.top, crop.bottom);
  if (!keep_aspect) return {left, top, across, down};
  const auto matching = [](int64_t other, int64_t side, int64_t other_side, int64_t most) {
    return static_cast<int>(std::clamp<int64_t>((2 * other * side + other_side) / (2 * other_side), 1, most));
  };
  const int narrowed = matching(down, width, height, across), shortened = matching(across, height, width, down);
  return {left + (across - narrowed) / 2, top + (down - shortened) / 2, narrowed, shortened};
}

void apply_radon(const Preprocessing& settings, std::span<uint8_t> pixels) {
  if (settings.radon == Preprocessing::Tomography::none) return;
  thread_local std::map<int, Radon> by_side;
  Radon& radon = by_side.try_emplace(settings.width, settings.width).first->second;
  radon.run(pixels, settings.radon == Preprocessing::Tomography::wrapped);
}

Preprocessor::Preprocessor(const Preprocessing& settings) : settings_(settings) {
  check_image_size(settings.width, settings.height);
}

Preprocessor::Axis Preprocessor::plan_axis(int start, int length, int outputs, Preprocessing::Resize resize) {
  Axis axis{start, length};
  std::vector<Kernel> kernels;
  for (int i = 0; i < outputs; ++i) {
    kernels.push_back((resize == Preprocessing::Resize::area ? area_kernel : bilinear_kernel)(i, axis.length, outputs));
    axis.taps = std::max(axis.taps, static_cast<int>(kernels.back().weights.size()));
  }
  // Padding every kernel to one length keeps branches out of the loops. At the far edge the zeros go in front.
  axis.weights.resize(static_cast<size_t>(outputs) * axis.taps);
  for (int i = 0; i < outputs; ++i) {
    const int first = axis.first.emplace_back(std::min(kernels[i].first, axis.length - axis.taps));
    std::ranges::copy(kernels[i].weights, &axis.weights[i * axis.taps + kernels[i].first - first]);
  }
  return axis;
}

void Preprocessor::plan(const ImageView& frame) {
  const Region region = settings_.region(frame.width, frame.height);
  across_ = plan_axis(region.left, region.width, settings_.width, settings_.resize);
  down_ = plan_axis(region.top, region.height, settings_.height, settings_.resize);
  work_channels_ = std::min(frame.channels(), settings_.channels());
  sums_.resize(static_cast<size_t>(across_.length) * work_channels_);
  grey_row_numbers_.resize(work_channels_ < frame.channels() ? down_.taps : 0);
  grey_rows_.resize(grey_row_numbers_.size() * across_.length);
  planned_for_ = frame;
}

const uint8_t* Preprocessor::cropped_row(const ImageView& frame, int y) {
  const uint8_t* pixels = frame.row(down_.start + y) + across_.start * frame.channels();
  if (work_channels_ == frame.channels()) return pixels;
  const size_t slot = y % down_.taps;
  uint8_t* grey = &grey_rows_[slot * across_.length];
  if (std::exchange(grey_row_numbers_[slot], y) != y) {
    const bool rgb = frame.format == PixelFormat::rgb;
    to_grey(pixels, across_.length, rgb ? red_weight : blue_weight, rgb ? blue_weight : red_weight, grey);
  }
  return grey;
}

void Preprocessor::run(const ImageView& frame, std::span<uint8_t> out) {
  check_image_size(frame.width, frame.height);
  if (!frame.pixels) throw InputError("the frame has no pixels");
  if (std::abs(frame.stride) < frame.width * frame.channels()) {
    throw InputError("a row stride of {} bytes is too short for {} pixels", frame.stride, frame.width);
  }
  if (out.size() != settings_.bytes()) {
    throw InputError("the input takes {} bytes, but its buffer has {}", settings_.bytes(), out.size());
  }
  if (frame.width != planned_for_.width || frame.height != planned_for_.height || frame.format != planned_for_.format) {
    plan(frame);
  }
  std::ranges::fill(grey_row_numbers_, -1);
  const auto resample = work_channels_ == 1 ? row_resampler<1>(across_.taps) : row_resampler<3>(across_.taps);

  // Down first: that pass runs along whole rows, so it vectorises, and it leaves fewer rows for the pass across.
  for (int y = 0; y < settings_.height; ++y) {
    std::ranges::fill(sums_, 0);
    for (int tap = 0; tap < down_.taps; ++tap) {
      const uint16_t weight = down_.weights[y * down_.taps + tap];
      if (weight > 0) add_weighted(cropped_row(frame, down_.first[y] + tap), sums_.size(), weight, sums_.data());
    }
    round_to_carried_bits(sums_.data(), sums_.size());

    uint8_t* row = &out[static_cast<size_t>(y) * settings_.width * settings_.channels()];
    resample(sums_.data(), across_.first, across_.weights.data(), across_.taps, row);
    if (work_channels_ < settings_.channels()) spread_grey_to_rgb(row, settings_.width);
    if (work_channels_ == 3 && frame.format == PixelFormat::bgr) swap_red_and_blue(row, settings_.width);
  }
  apply_radon(settings_, out);
}

}  // namespace tercel
