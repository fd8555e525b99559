#include "data/loader/augment.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "data/image/pixel_loop.h"

namespace tercel {
namespace {

// Contrast stretches about mid-grey; brightness is a gain, as a camera's exposure is.
TERCEL_PIXEL_LOOP void change_tone(float brightness, float contrast, std::span<uint8_t> pixels) {
  constexpr float middle = 127.5F;
  const float gain = brightness * contrast, offset = brightness * middle * (1 - contrast) + 0.5F;
  for (uint8_t& level : pixels) {
    const auto changed = static_cast<int16_t>(static_cast<float>(level) * gain + offset);
    level = static_cast<uint8_t>(std::clamp<int16_t>(changed, 0, 255));
  }
}

// The label of an object that an edge cuts could not follow it, so such a sample keeps its place and size.
void move_pose(Warp& warp, const ImageView& image, std::span<float> labels) {
  Pose pose = Pose::from_labels(labels);
  if (!pose.found()) return;
  const auto is_whole = [](const Box& box) { return box.x1 > 0 && box.y1 > 0 && box.x2 < 1 && box.y2 < 1; };
  if (!is_whole(pose.box) || !is_whole(warp_box(pose.box, warp, image.width, image.height))) warp = {};
  pose.box = warp_box(pose.box, warp, image.width, image.height);
  pose.scale *= warp.zoom;
  std::ranges::copy(pose.labels(), labels.begin());
}

}  // namespace

void Variation::apply(const ImageView& image, std::span<uint8_t> out) const {
  warp_image(image, warp, out.data());
  if (brightness != 1 || contrast != 1) change_tone(brightness, contrast, out);
}

Augmenter::Augmenter(const AugmentOptions& options, const std::vector<LabelSpec>& labels)
    : options_(options), label_mirror_(options, labels), pose_(find_kind(labels, LabelSpec::Kind::object)) {
  if (pose_ && options.mirror)
    throw InputError(
        "data.augment.mirror: no turn gives an object's mirror image, so a pose cannot follow; turn it off");
  if (pose_ && options.rotate > 0)
    throw InputError(
        "data.augment.rotate: the box round a turned object is not known, so a pose cannot follow; turn it off");
}

Variation Augmenter::vary(Random random, const ImageView& image, std::span<float> labels) const {
  // Every draw is made whether or not it is used, so that turning one change on leaves the others as they were.
  const auto up_to = [&](float most) { return random.uniform(-most, most); };
  Warp warp = {.mirror = random.chance(0.5) && options_.mirror,
               .zoom = 1 + up_to(options_.zoom),
               .radians = up_to(options_.rotate) * std::numbers::pi_v<float> / 180,
               .right = static_cast<int>(std::lround(up_to(options_.shift) * image.width)),
               .down = static_cast<int>(std::lround(up_to(options_.shift) * image.height))};
  if (pose_) move_pose(warp, image, labels.subspan(*pose_, Pose::label_count));
  if (warp.mirror) label_mirror_.apply(labels);
  return {warp, 1 + up_to(options_.brightness), 1 + up_to(options_.contrast)};
}

void Augmenter::apply_to_mask(const Variation& variation, const ImageView& mask, std::span<float> out) const {
  warp_mask(mask, variation.warp, out.data());
  if (variation.warp.mirror) label_mirror_.apply_to_mask(out);
}

}  // namespace tercel
