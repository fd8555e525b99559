#include "data/loader/frame_decoder.h"

#include <xxhash.h>

#include "core/base/error.h"
#include "data/dataset/cifar.h"
#include "data/dataset/mask_coding.h"
#include "data/image/codec.h"
#include "data/image/mask.h"
#include "data/image/mask_codec.h"
#include "data/pose.h"

namespace tercel {
namespace {

template <class T>
uint64_t hash_of(const std::vector<T>& values, uint64_t seed) {
  return XXH3_64bits_withSeed(values.data(), values.size() * sizeof(T), seed);
}

// False if it could not be read, which is then the frame's failure.
template <class Read>
bool try_reading(CachedFrame& frame, const fs::path& file, Image& image, const Read& read) {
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

// What the crop leaves of the box. If it leaves nothing, the picture has no object.
void fit_pose(std::span<float> labels, const Sample& sample, const Region& region) {
  Pose pose = Pose::from_labels(labels);
  if (!pose.found()) return;
  constexpr Box whole{0, 0, 1, 1};
  if (pose.box.to_fractions({0, 0, sample.width, sample.height}).intersection(whole).area() == 0)
    throw InputError("{}: its box lies outside its {}x{} pixels", sample.name(), sample.width, sample.height);
  pose.box = pose.box.to_fractions(region).intersection(whole);
  std::ranges::copy(pose.labels(), labels.begin());
  if (pose.box.area() > 0) return;
  std::ranges::fill(labels, NAN);
  labels[0] = 0;
}

}  // namespace

FrameDecoder::FrameDecoder(const Dataset& dataset, const Preprocessing& input)
    : input_(input), pose_(find_kind(dataset.labels, LabelSpec::Kind::object)) {
  input_.radon = Preprocessing::Tomography::none;
  if (const std::optional<size_t> label = find_kind(dataset.labels, LabelSpec::Kind::mask)) {
    has_masks_ = true;
    mask_classes_ = dataset.labels[*label].classes.size();
  }
}

size_t FrameDecoder::slot_bytes() const {
  return input_.bytes() + (has_masks_ ? static_cast<size_t>(input_.width) * input_.height : 0);
}

void FrameDecoder::decode(CachedFrame& frame, PixelStore& store, size_t slot) const {
  Sample& sample = *frame.sample;
  const bool has_mask = !frame.lead_in && !sample.mask.empty();
  const auto read_picture = [&](const fs::path& file) {
    return sample.record ? read_cifar_image(file, *sample.record) : read_image(file);
  };
  Image image, mask;
  if (!try_reading(frame, frame.lead_in ? *frame.lead_in : sample.image, image, read_picture)) return;
  if (has_mask && !try_reading(frame, sample.mask, mask, read_mask)) return;

  std::vector<uint8_t> bytes(slot_bytes(), unlabelled);
  Preprocessor(input_).run(image, std::span(bytes).first(input_.bytes()));
  if (!frame.lead_in) {
    sample.width = image.width();
    sample.height = image.height();
    const Region region = input_.region(sample.width, sample.height);
    if (pose_) fit_pose(std::span(sample.labels).subspan(*pose_, Pose::label_count), sample, region);
    if (has_mask) frame.class_pixels = fit_mask(mask, sample, region, std::span(bytes).subspan(input_.bytes()));
  }
  store.write(slot, bytes);
  frame.hash = frame.lead_in ? hash_of(bytes, 0) : hash_of(sample.labels, hash_of(bytes, 0));
}

std::vector<int64_t> FrameDecoder::fit_mask(Image& mask, const Sample& sample, const Region& region,
                                            std::span<uint8_t> out) const {
  if (mask.width() != sample.width || mask.height() != sample.height) {
    throw InputError("{}: the mask is {}x{}, and its image {} is {}x{}", sample.mask.string(), mask.width(),
                     mask.height(), sample.image.filename().string(), sample.width, sample.height);
  }
  to_classes(mask, sample);
  resize_mask(mask, region, input_.width, input_.height, out);
  std::vector<int64_t> counts(mask_classes_);
  for (const uint8_t id : out) {
    if (id != unlabelled) ++counts[id];
  }
  return counts;
}

}  // namespace tercel
