#include "data/loader/frame_decoder.h"

#include "core/base/error.h"
#include "data/dataset/cifar.h"
#include "data/dataset/mask_coding.h"
#include "data/image/codec.h"
#include "data/image/mask.h"
#include "data/image/mask_codec.h"

namespace tercel {
namespace {

// False if it could not be read, which is then the frame's failure.
template <class Read>
bool try_reading(DecodedFrame& frame, const fs::path& file, Image& image, const Read& read) {
  try {
    image = read(file);
    return true;
  } catch (const InputError& error) {
    const std::string message = error.what();
    const std::string place = file.string() + ": ";
    frame.failure = {file, message.substr(message.starts_with(place) ? place.size() : 0)};
    return false;
  }
}

}  // namespace

FrameDecoder::FrameDecoder(const Dataset& dataset, const Preprocessing& input) : input_(input), before_radon_(input) {
  before_radon_.radon = Preprocessing::Tomography::none;
  if (const std::optional<size_t> label = find_kind(dataset.labels, LabelSpec::Kind::mask)) {
    has_masks_ = true;
    mask_classes_ = dataset.labels[*label].classes.size();
  }
}

size_t FrameDecoder::slot_bytes() const {
  return mask_start() + (has_masks_ ? static_cast<size_t>(input_.width) * input_.height : 0);
}

SlotViews FrameDecoder::views(const uint8_t* slot) const {
  const auto view = [&](size_t start, int channels) {
    return ImageView::packed(slot + start, input_.width, input_.height, channels);
  };
  return {view(0, input_.channels()), view(mask_start() - input_.bytes(), input_.channels()),
          has_masks_ ? view(mask_start(), 1) : ImageView()};
}

DecodedFrame FrameDecoder::decode(const FrameSource& source, std::span<uint8_t> slot) const {
  const Sample sample{.image = source.image, .record = source.record, .mask = source.mask, .coding = source.coding};
  const auto read_picture = [&](const fs::path& file) {
    return sample.record ? read_cifar_image(file, *sample.record) : read_image(file);
  };
  DecodedFrame frame;
  Image image, mask;
  if (!try_reading(frame, sample.image, image, read_picture)) return frame;
  if (!sample.mask.empty() && !try_reading(frame, sample.mask, mask, read_mask)) return frame;
  frame.width = image.width();
  frame.height = image.height();
  const std::span pixels = slot.first(input_.bytes());
  Preprocessor(before_radon_).run(image, pixels);
  if (has_radon()) {
    const std::span finished = slot.subspan(pixels.size(), pixels.size());
    std::ranges::copy(pixels, finished.begin());
    apply_radon(input_, finished);
  }
  const std::span classes = slot.subspan(mask_start());
  std::ranges::fill(classes, unlabelled);
  if (sample.mask.empty()) return frame;

  if (mask.width() != frame.width || mask.height() != frame.height) {
    throw InputError("{}: the mask is {}x{}, and its image {} is {}x{}", sample.mask.string(), mask.width(),
                     mask.height(), sample.image.filename().string(), frame.width, frame.height);
  }
  to_classes(mask, sample);
  resize_mask(mask, input_.region(frame.width, frame.height), input_.width, input_.height, classes);
  frame.class_pixels.resize(mask_classes_);
  for (const uint8_t id : classes) {
    if (id != unlabelled) ++frame.class_pixels[id];
  }
  return frame;
}

}  // namespace tercel
