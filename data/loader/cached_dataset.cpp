#include "data/loader/cached_dataset.h"

#include <xxhash.h>

#include <algorithm>

#include "core/base/error.h"
#include "data/dataset/path_fingerprints.h"
#include "data/pose.h"

namespace tercel {
namespace {

// A slot of the cache: a sample, or a frame of its lead-in.
struct ListedFrame {
  Subset side;
  Sample* sample;  // null for a lead-in
  bool starts_run = false;
};

std::vector<ListedFrame> list_frames(Dataset& dataset, int window, std::vector<FrameSource>& sources) {
  std::vector<ListedFrame> frames;
  for (const Subset side : {Subset::train, Subset::validation}) {
    const Sample* earlier = nullptr;
    for (Sample& sample : side == Subset::train ? dataset.train : dataset.validation) {
      const size_t first = frames.size();
      for (const fs::path& file : std::span(sample.lead_in).last(std::min<size_t>(sample.lead_in.size(), window - 1))) {
        frames.push_back({side, nullptr});
        sources.push_back({file});
      }
      frames.push_back({side, &sample});
      sources.push_back({sample.image, sample.mask, sample.record, sample.coding});
      frames[first].starts_run = !earlier || !sample.follows(*earlier);
      earlier = &sample;
    }
  }
  return frames;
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

// So many point to a wrong path or a broken copy, not to a few dropped frames.
void refuse_heavy_loss(std::span<const Skipped> unreadable, size_t total) {
  if (unreadable.size() * 10 <= total) return;
  std::string examples;
  for (const Skipped& skipped : unreadable.first(std::min<size_t>(unreadable.size(), 3))) {
    examples += fmt::format("\n  {}: {}", skipped.file.string(), skipped.reason);
  }
  throw InputError("{} of {} images cannot be read, which is more than a tenth; among them:{}", unreadable.size(),
                   total, examples);
}

}  // namespace

CachedDataset::CachedDataset(Dataset dataset, const Preprocessing& preprocessing, const CacheOptions& options)
    : dataset_(std::move(dataset)),
      preprocessing_(preprocessing),
      path_fingerprints_(tercel::path_fingerprints(dataset_, options.threads)) {
  std::vector<FrameSource> sources;
  const std::vector<ListedFrame> frames = list_frames(dataset_, preprocessing.frames, sources);
  const FrameDecoder decoder(dataset_, preprocessing);
  cache_ = std::make_shared<const FrameCache>(std::move(sources), decoder, preprocessing, options);

  const size_t skipped_before = dataset_.skipped.size();
  dataset_.train_pixels = dataset_.validation_pixels = std::vector<int64_t>(decoder.mask_classes());
  size_t earliest = 0;
  for (size_t slot = 0; slot < frames.size(); ++slot) {
    const ListedFrame& frame = frames[slot];
    if (frame.starts_run) earliest = slot;
    if (const auto failure = cache_->failures().find(slot); failure != cache_->failures().end()) {
      dataset_.skipped.push_back(failure->second);
      earliest = slot + 1;
      if (frame.sample) frame.sample->width = 0;
      continue;
    }
    const std::array<uint64_t, 3> traits{cache_->facts(slot).hash, frame.side == Subset::train,
                                         preprocessing.frames > 1 && slot == earliest};
    fingerprint_ = XXH3_64bits_withSeed(traits.data(), sizeof(traits), fingerprint_);
    if (frame.sample) describe_sample(*frame.sample, frame.side, {slot, earliest});
  }
  for (std::vector<Sample>* side : {&dataset_.train, &dataset_.validation})
    std::erase_if(*side, [](const Sample& sample) { return sample.width == 0; });
  refuse_heavy_loss(std::span(dataset_.skipped).subspan(skipped_before), frames.size());
  dataset_.notes.append_range(cache_->notes());
  if (preprocessing.frames > 1 && std::ranges::all_of(frames, &ListedFrame::starts_run)) {
    dataset_.notes.emplace_back(
        "these images are stills, so each fills a whole window; to learn from motion, list flights in a labels.csv");
  }
}

void CachedDataset::describe_sample(Sample& sample, Subset side, const Slots& slots) {
  const FrameCache::Facts facts = cache_->facts(slots.own);
  sample.width = facts.width;
  sample.height = facts.height;
  if (const std::optional<size_t> pose = find_kind(dataset_.labels, LabelSpec::Kind::object)) {
    fit_pose(std::span(sample.labels).subspan(*pose, Pose::label_count), sample,
             preprocessing_.region(sample.width, sample.height));
  }
  fingerprint_ = XXH3_64bits_withSeed(sample.labels.data(), sample.labels.size() * sizeof(float), fingerprint_);
  const double aspect = static_cast<double>(sample.width) / sample.height;
  frame_aspect_ = slots_.empty() || aspect == frame_aspect_ ? aspect : 0;
  slots_.push_back(slots);
  std::vector<int64_t>& pixels = side == Subset::train ? dataset_.train_pixels : dataset_.validation_pixels;
  for (size_t k = 0; k < pixels.size(); ++k) pixels[k] += static_cast<int64_t>(facts.class_pixels[k]);
}

SlotViews CachedDataset::read(Subset subset, size_t index, int age) const {
  const auto [own, earliest] = slots_[dataset_.position(subset, index)];
  return cache_->read(own - std::min<size_t>(age, own - earliest));
}

Image CachedDataset::mask(Subset subset, size_t index) const {
  const ImageView mask = read(subset, index).mask;
  if (!mask.pixels) throw Error("a mask was asked for, but the task has none");
  return Image(mask);
}

void CachedDataset::fill_input(Subset subset, size_t index, std::span<uint8_t> out) const {
  for (int frame = 0; frame < preprocessing_.frames; ++frame) {
    const std::span<uint8_t> place = out.subspan(frame * preprocessing_.bytes(), preprocessing_.bytes());
    std::copy_n(read(subset, index, preprocessing_.frames - 1 - frame).input.pixels, place.size(), place.begin());
  }
}

}  // namespace tercel
