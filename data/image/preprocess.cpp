#include "data/image/preprocess.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/base/error.h"
#include "core/base/threads.h"
#include "data/image/radon.h"
#include "data/image/resampler.h"

namespace tercel {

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

Preprocessor::Preprocessor(const Preprocessing& settings, int threads)
    : settings_(settings), threads_(threads > 0 ? threads : available_threads()) {
  check_image_size(settings.width, settings.height);
}

Preprocessor::Preprocessor(Preprocessor&&) noexcept = default;
Preprocessor& Preprocessor::operator=(Preprocessor&&) noexcept = default;
Preprocessor::~Preprocessor() = default;

void Preprocessor::run(const ImageView& frame, std::span<uint8_t> out) {
  frame.check();
  if (out.size() != settings_.bytes()) {
    throw InputError("the input takes {} bytes, but its buffer has {}", settings_.bytes(), out.size());
  }
  if (!resampler_ || !resampler_->suits(frame)) {
    const frame::Resampler::Target target{settings_.width, settings_.height, settings_.channels(),
                                          settings_.resize == Preprocessing::Resize::area};
    resampler_ =
        std::make_unique<frame::Resampler>(frame, settings_.region(frame.width, frame.height), target, threads_);
  }
  resampler_->run(frame, out.data());
  apply_radon(settings_, out);
}

}  // namespace tercel
