#pragma once

#include <optional>
#include <span>

#include "core/base/files.h"

namespace tercel {

// Equal slots of bytes, in memory or, above `memory_mb`, in a file in the user's cache folder (/tmp is often memory
// too). The file has no name, so it goes with the process however that ends.
class PixelStore {
 public:
  PixelStore(size_t slots, size_t slot_bytes, std::optional<double> memory_mb);
  PixelStore(const PixelStore&) = delete;
  PixelStore& operator=(const PixelStore&) = delete;
  ~PixelStore();

  // Threads may write different slots at once.
  void write(size_t slot, std::span<const uint8_t> bytes);
  std::span<const uint8_t> read(size_t slot) const { return {mapping_ + slot * slot_bytes_, slot_bytes_}; }
  bool on_disk() const { return file_.descriptor >= 0; }

 private:
  struct File {
    int descriptor = -1;
    ~File();
  };

  void reserve_file();
  [[noreturn]] void fail(int error_number) const;

  size_t slot_bytes_;
  size_t size_;
  fs::path folder_;  // empty in memory
  File file_;
  uint8_t* mapping_ = nullptr;
};

}  // namespace tercel
