#include "data/loader/cached_dataset.h"

#include <xxhash.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/threads.h"
#include "data/image/codec.h"
#include "data/loader/pixel_store.h"

namespace tercel {
namespace {

// Enough to keep the threads busy, and few enough for a lively progress bar and a prompt Ctrl-C.
constexpr size_t images_per_thread_and_report = 32;

struct Outcome {
  uint64_t hash = 0;  // of the pixels and the labels
  double aspect = 0;
  std::string failure;  // empty when the image was read
};

template <class T>
uint64_t hash_of(const std::vector<T>& values, uint64_t seed) {
  return XXH3_64bits_withSeed(values.data(), values.size() * sizeof(T), seed);
}

Outcome cache_sample(const Sample& sample, const Preprocessing& preprocessing, PixelStore& store, size_t slot) {
  Image image;
  try {
    image = read_image(sample.image);
  } catch (const InputError& error) {
    const std::string message = error.what();
    const std::string place = sample.image.string() + ": ";
    return {.failure = message.substr(message.starts_with(place) ? place.size() : 0)};
  }
  std::vector<uint8_t> pixels(preprocessing.bytes());
  Preprocessor(preprocessing).run(image, pixels);
  store.write(slot, pixels);
  return {.hash = hash_of(sample.labels, hash_of(pixels, 0)),
          .aspect = static_cast<double>(image.width()) / image.height()};
}

std::vector<Outcome> cache_samples(const Dataset& dataset, const Preprocessing& preprocessing,
                                   const CacheOptions& options, PixelStore& store) {
  std::vector<Outcome> outcomes(dataset.size(Subset::all));
  for (size_t done = 0; done < outcomes.size();) {
    const size_t count = std::min(images_per_thread_and_report * options.threads, outcomes.size() - done);
    parallel_for(count, options.threads, [&](int64_t i) {
      outcomes[done + i] = cache_sample(dataset.sample(Subset::all, done + i), preprocessing, store, done + i);
    });
    done += count;
    if (options.progress) options.progress(done, outcomes.size());
  }
  return outcomes;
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
      store_(std::make_shared<PixelStore>(dataset_.size(Subset::all), preprocessing.bytes(), options.memory_mb)) {
  const std::vector<Outcome> outcomes = cache_samples(dataset_, preprocessing, options, *store_);

  const size_t skipped_before = dataset_.skipped.size();
  size_t slot = 0;
  for (std::vector<Sample>* side : {&dataset_.train, &dataset_.validation}) {
    std::vector<Sample> readable;
    std::vector<uint64_t> hashes;
    for (Sample& sample : *side) {
      if (const Outcome& outcome = outcomes[slot]; outcome.failure.empty()) {
        readable.push_back(std::move(sample));
        hashes.push_back(outcome.hash);
        frame_aspect_ = slots_.empty() || outcome.aspect == frame_aspect_ ? outcome.aspect : 0;
        slots_.push_back(slot);
      } else {
        dataset_.skipped.push_back({sample.image, outcome.failure});
      }
      ++slot;
    }
    *side = std::move(readable);
    fingerprint_ = hash_of(hashes, fingerprint_);
  }
  refuse_heavy_loss(std::span(dataset_.skipped).subspan(skipped_before), outcomes.size());
}

std::span<const uint8_t> CachedDataset::pixels(Subset subset, size_t index) const {
  return store_->read(slots_[dataset_.position(subset, index)]);
}

ImageView CachedDataset::image(Subset subset, size_t index) const {
  return ImageView::packed(pixels(subset, index).data(), preprocessing_.width, preprocessing_.height,
                           preprocessing_.channels());
}

bool CachedDataset::on_disk() const { return store_->on_disk(); }

}  // namespace tercel
