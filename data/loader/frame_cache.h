#pragma once

#include <atomic>
#include <functional>
#include <map>

#include "data/loader/frame_decoder.h"
#include "data/loader/pixel_store.h"

namespace tercel {

struct CacheOptions {
  int threads = 1;
  // The cap on the disk cache, and on a set that stays in memory, which never takes over 1 GB.
  std::optional<double> megabytes;
  // Whether a set that is slow to decode goes to the disk, for later runs too.
  bool lasting = false;
  // Called on the caller's thread as images are decoded. It may throw to stop the work.
  std::function<void(size_t done, size_t total)> progress;
};

// Decodes every frame once, or finds that an earlier run has, and keeps as many as fit. The others are decoded again
// whenever they are read.
class FrameCache {
 public:
  // What it knows of each frame.
  struct Facts {
    uint64_t hash = 0;
    int width = 0, height = 0;
    std::span<const uint64_t> class_pixels;
  };

  FrameCache(std::vector<FrameSource> sources, const FrameDecoder& decoder, const Preprocessing& input,
             const CacheOptions& options);

  Facts facts(size_t frame) const;
  const std::map<size_t, Skipped>& failures() const { return failures_; }
  const std::vector<std::string>& notes() const { return notes_; }

  // From any thread. The pixels last until that thread next reads a frame.
  SlotViews read(size_t frame) const;

 private:
  enum Column : uint8_t { hash_column, width_column, height_column, class_columns };

  size_t slot_bytes() const { return decoder_.slot_bytes(); }
  void fetch(size_t frame, std::span<uint8_t> slot) const;
  void open_store(const Preprocessing& input, const CacheOptions& options);
  void decode(std::span<const size_t> frames, const CacheOptions& options);

  std::vector<FrameSource> sources_;
  FrameDecoder decoder_;
  size_t columns_;
  std::vector<uint64_t> index_;  // [frame][column]; a frame that has not been read has no width
  std::unique_ptr<PixelStore> store_;
  mutable std::vector<std::atomic<bool>> checked_;  // by frame: whether the store's copy has matched its hash
  std::map<size_t, Skipped> failures_;
  std::vector<std::string> notes_;
};

}  // namespace tercel
