#pragma once

#include <memory>
#include <span>

#include "core/base/files.h"

namespace tercel {

// Equal slots of bytes, as many of them as a limit allows, and an index that describes them all.
class PixelStore {
 public:
  struct Size {
    size_t slots = 0, slot_bytes = 0, index_bytes = 0;
  };

  static std::unique_ptr<PixelStore> in_memory(const Size& size, double most_bytes);
  // In the user's cache folder, where it outlasts the process. The least recently used stores make room, so that all
  // together stay within `most_bytes` and half of the free disk. It waits while another process is filling it.
  static std::unique_ptr<PixelStore> on_disk(uint64_t key, const Size& size, double most_bytes);

  virtual ~PixelStore() = default;

  // It holds the slots below this, and ignores others.
  size_t capacity() const { return capacity_; }

  // Threads may use different slots at once. What is read may have been damaged on the disk.
  virtual void write(size_t slot, std::span<const uint8_t> bytes) = 0;
  virtual bool read(size_t slot, std::span<uint8_t> out) const = 0;

  // False, unless an earlier process finished it.
  virtual bool read_index(std::span<std::byte> /*out*/) const { return false; }
  virtual void finish(std::span<const std::byte> /*index*/) {}

 protected:
  size_t capacity_ = 0;
};

}  // namespace tercel
