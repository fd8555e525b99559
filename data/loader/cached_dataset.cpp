#include "data/loader/cached_dataset.h"

#include <xxhash.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/threads.h"
#include "data/loader/frame_decoder.h"
#include "data/loader/pixel_store.h"

namespace tercel {
namespace {

// Enough to keep the threads busy, and few enough for a lively progress bar and a prompt Ctrl-C.
constexpr size_t images_per_thread_and_report = 32;

std::vector<CachedFrame> list_frames(Dataset& dataset, int window) {
  std::vector<CachedFrame> frames;
  for (const Subset side : {Subset::train, Subset::validation}) {
    const Sample* earlier = nullptr;
    for (Sample& sample : side == Subset::train ? dataset.train : dataset.validation) {
      const size_t first = frames.size();
      for (const fs::path& file : std::span(sample.lead_in).last(std::min<size_t>(sample.lead_in.size(), window - 1)))
        frames.push_back({side, &sample, &file});
      frames.push_back({side, &sample});
      frames[first].starts_run = !earlier || !sample.follows(*earlier);
      earlier = &sample;
    }
  }
  return frames;
}

void decode_all(std::vector<CachedFrame>& frames, const FrameDecoder& decoder, const CacheOptions& options,
                PixelStore& store) {
  for (size_t done = 0; done < frames.size();) {
    const size_t count = std::min(images_per_thread_and_report * options.threads, frames.size() - done);
    parallel_for(count, options.threads, [&](int64_t i) { decoder.decode(frames[done + i], store, done + i); });
    done += count;
    if (options.progress) options.progress(done, frames.size());
  }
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
    : dataset_(std::move(dataset)), preprocessing_(preprocessing) {
  std::vector<CachedFrame> frames = list_frames(dataset_, preprocessing.frames);
  const FrameDecoder decoder(dataset_, preprocessing);
  store_ = std::make_shared<PixelStore>(frames.size(), decoder.slot_bytes(), options.memory_mb);
  decode_all(frames, decoder, options, *store_);

  const size_t skipped_before = dataset_.skipped.size();
  std::vector<Sample> train, validation;
  dataset_.train_pixels = dataset_.validation_pixels = std::vector<int64_t>(decoder.mask_classes());
  size_t earliest = 0;
  for (size_t slot = 0; slot < frames.size(); ++slot) {
    const CachedFrame& frame = frames[slot];
    if (frame.starts_run) earliest = slot;
    if (frame.failure) {
      dataset_.skipped.push_back(*frame.failure);
      earliest = slot + 1;
      continue;
    }
    const bool trains = frame.side == Subset::train;
    const std::array<uint64_t, 3> traits{frame.hash, trains, preprocessing.frames > 1 && slot == earliest};
    fingerprint_ = XXH3_64bits_withSeed(traits.data(), sizeof(traits), fingerprint_);
    if (frame.lead_in) continue;
    const Sample& sample = (trains ? train : validation).emplace_back(std::move(*frame.sample));
    const double aspect = static_cast<double>(sample.width) / sample.height;
    frame_aspect_ = slots_.empty() || aspect == frame_aspect_ ? aspect : 0;
    slots_.push_back({slot, earliest});
    for (size_t k = 0; k < frame.class_pixels.size(); ++k)
      (trains ? dataset_.train_pixels : dataset_.validation_pixels)[k] += frame.class_pixels[k];
  }
  dataset_.train = std::move(train);
  dataset_.validation = std::move(validation);
  refuse_heavy_loss(std::span(dataset_.skipped).subspan(skipped_before), frames.size());
  if (preprocessing.frames > 1 && std::ranges::all_of(frames, &CachedFrame::starts_run)) {
    dataset_.notes.emplace_back(
        "these images are stills, so each fills a whole window; to learn from motion, list flights in a labels.csv");
  }
}

std::span<const uint8_t> CachedDataset::pixels(Subset subset, size_t index, int age) const {
  const auto [own, earliest] = slots_[dataset_.position(subset, index)];
  return store_->read(own - std::min<size_t>(age, own - earliest)).first(preprocessing_.bytes());
}

ImageView CachedDataset::image(Subset subset, size_t index, int age) const {
  return ImageView::packed(pixels(subset, index, age).data(), preprocessing_.width, preprocessing_.height,
                           preprocessing_.channels());
}

ImageView CachedDataset::mask(Subset subset, size_t index) const {
  const std::span<const uint8_t> slot = store_->read(slots_[dataset_.position(subset, index)].own);
  if (slot.size() == preprocessing_.bytes()) throw Error("a mask was asked for, but the task has none");
  return ImageView::packed(&slot[preprocessing_.bytes()], preprocessing_.width, preprocessing_.height, 1);
}

void CachedDataset::fill_input(Subset subset, size_t index, std::span<uint8_t> out) const {
  for (int frame = 0; frame < preprocessing_.frames; ++frame) {
    const std::span<uint8_t> place = out.subspan(frame * preprocessing_.bytes(), preprocessing_.bytes());
    std::ranges::copy(pixels(subset, index, preprocessing_.frames - 1 - frame), place.begin());
    apply_radon(preprocessing_, place);
  }
}

bool CachedDataset::on_disk() const { return store_->on_disk(); }

}  // namespace tercel
