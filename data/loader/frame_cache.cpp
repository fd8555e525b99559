#include "data/loader/frame_cache.h"

#include <sys/stat.h>
#include <xxhash.h>

#include <cmath>
#include <mutex>

#include "core/base/error.h"
#include "core/base/threads.h"

namespace tercel {
namespace {

constexpr double megabyte = 1 << 20;
constexpr double default_cap = 20480 * megabyte, most_in_memory = 1024 * megabyte;
// A set whose files and pixels come to less decodes in a moment.
constexpr double least_lasting = 16 * megabyte;
// Enough to keep the threads busy, and few enough for a lively progress bar and a prompt Ctrl-C.
constexpr size_t images_per_thread_and_report = 32;

template <class Values>
uint64_t hash_of(const Values& values, uint64_t seed = 0) {
  return XXH3_64bits_withSeed(values.data(), values.size() * sizeof(values[0]), seed);
}

// A stamp that changes whenever a file does, even by a tool that keeps its date, but not when its folder moves.
struct Files {
  uint64_t stamp = 0;
  std::atomic<int64_t> bytes = 0;

  Files(const std::vector<FrameSource>& sources, int threads) {
    std::vector<uint64_t> stamps(sources.size());
    parallel_stretches(std::ssize(sources), threads, [&](int64_t i) {
      const FrameSource& source = sources[i];
      stamps[i] = add(source.image, source.record.value_or(0));
      if (!source.mask.empty()) stamps[i] = add(source.mask, hash_of(source.coding->class_of, stamps[i]));
    });
    stamp = hash_of(stamps);
  }

  uint64_t add(const std::string& file, uint64_t seed) {
    struct stat status{};
    if (stat(file.c_str(), &status) != 0) return seed;
    bytes += status.st_size;
    return hash_of(std::array<int64_t, 6>{static_cast<int64_t>(status.st_ino), status.st_size, status.st_mtim.tv_sec,
                                          status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec},
                   seed);
  }
};

// By what the steps make of noise, which follows any change in the settings or in the code.
uint64_t stamp_of(const Preprocessing& input) {
  Image noise(641, 483, 3);
  uint32_t state = 1;
  for (uint8_t& level : std::span(noise.at(0, 0), noise.pixels().size())) level = (state = state * 1664525 + 1) >> 24;
  std::vector<uint8_t> pixels(input.bytes());
  Preprocessor(input).run(noise, pixels);
  return hash_of(std::array{input.crop.left, input.crop.top, input.crop.right, input.crop.bottom}, hash_of(pixels));
}

}  // namespace

FrameCache::FrameCache(std::vector<FrameSource> sources, const FrameDecoder& decoder, const Preprocessing& input,
                       const CacheOptions& options)
    : sources_(std::move(sources)),
      decoder_(decoder),
      columns_(class_columns + decoder.mask_classes()),
      index_(sources_.size() * columns_),
      checked_(sources_.size()) {
  open_store(input, options);
  if (!store_->read_index(std::as_writable_bytes(std::span(index_)))) std::ranges::fill(index_, 0);
  // Frames that failed in an earlier run are tried again, which also gives the reason.
  std::vector<size_t> unread;
  for (size_t frame = 0; frame < sources_.size(); ++frame) {
    if (facts(frame).width == 0) unread.push_back(frame);
  }
  decode(unread, options);
  store_->finish(std::as_bytes(std::span(index_)));
}

void FrameCache::open_store(const Preprocessing& input, const CacheOptions& options) {
  const PixelStore::Size size{sources_.size(), slot_bytes(), index_.size() * sizeof(index_[0])};
  const double cap = options.megabytes ? *options.megabytes * megabyte : default_cap;
  const auto pixel_bytes = static_cast<double>(size.slots * size.slot_bytes);
  if (options.lasting && cap > static_cast<double>(size.index_bytes + size.slot_bytes)) {
    const Files files(sources_, options.threads);
    const uint64_t key = hash_of(std::array<uint64_t, 4>{files.stamp, stamp_of(input), size.slot_bytes, columns_});
    try {
      if (static_cast<double>(files.bytes) + pixel_bytes >= least_lasting) store_ = PixelStore::on_disk(key, size, cap);
    } catch (const Error& error) {
      notes_.emplace_back(error.what());
    }
  }
  if (!store_) store_ = PixelStore::in_memory(size, std::min(cap, most_in_memory));
  if (options.lasting && store_->capacity() < size.slots) {
    notes_.push_back(fmt::format(
        "the cache holds {} of {} images, so the others are decoded each time; all need {:.0f} MB (see data.cache_mb)",
        store_->capacity(), size.slots, std::ceil((pixel_bytes + static_cast<double>(size.index_bytes)) / megabyte)));
  }
}

void FrameCache::decode(std::span<const size_t> frames, const CacheOptions& options) {
  std::mutex mutex;
  const auto decode_one = [&](size_t frame) {
    std::vector<uint8_t> slot(slot_bytes());
    const DecodedFrame decoded = decoder_.decode(sources_[frame], slot);
    if (decoded.failure) {
      const std::scoped_lock lock(mutex);
      failures_[frame] = *decoded.failure;
      return;
    }
    store_->write(frame, slot);
    uint64_t* row = &index_[frame * columns_];
    row[hash_column] = hash_of(slot);
    row[width_column] = decoded.width;
    row[height_column] = decoded.height;
    std::ranges::copy(decoded.class_pixels, row + class_columns);
  };
  for (size_t done = 0; done < frames.size();) {
    const size_t count = std::min(images_per_thread_and_report * options.threads, frames.size() - done);
    parallel_for(count, options.threads, [&](int64_t i) { decode_one(frames[done + i]); });
    done += count;
    if (options.progress) options.progress(done, frames.size());
  }
}

FrameCache::Facts FrameCache::facts(size_t frame) const {
  const std::span row = std::span(index_).subspan(frame * columns_, columns_);
  return {row[hash_column], static_cast<int>(row[width_column]), static_cast<int>(row[height_column]),
          row.subspan(class_columns)};
}

SlotViews FrameCache::read(size_t frame) const {
  thread_local std::vector<uint8_t> slot;
  slot.resize(slot_bytes());
  fetch(frame, slot);
  return decoder_.views(slot.data());
}

void FrameCache::fetch(size_t frame, std::span<uint8_t> slot) const {
  const uint64_t hash = facts(frame).hash;
  // Asked before reading, since another thread may be mending the slot.
  const bool trusted = checked_[frame];
  if (store_->read(frame, slot) && (trusted || hash_of(slot) == hash)) {
    if (!trusted) checked_[frame] = true;
    return;
  }
  const DecodedFrame decoded = decoder_.decode(sources_[frame], slot);
  if (decoded.failure) throw InputError("{}: {}", decoded.failure->file.string(), decoded.failure->reason);
  if (hash_of(slot) != hash)
    throw InputError("{}: it or its mask has changed since the data was read", sources_[frame].image);
  store_->write(frame, slot);
}

}  // namespace tercel
