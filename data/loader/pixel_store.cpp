#include "data/loader/pixel_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <vector>

#include "core/base/error.h"

namespace tercel {
namespace {

constexpr const char* ending = ".pixels";

size_t slots_within(double bytes, const PixelStore::Size& size) {
  return static_cast<size_t>(
      std::clamp(bytes / static_cast<double>(size.slot_bytes), 0.0, static_cast<double>(size.slots)));
}

class MemoryStore final : public PixelStore {
 public:
  MemoryStore(const Size& size, double most_bytes) : bytes_(slots_within(most_bytes, size) * size.slot_bytes) {
    capacity_ = bytes_.size() / size.slot_bytes;
  }

  void write(size_t slot, std::span<const uint8_t> bytes) override {
    if (slot < capacity_) std::ranges::copy(bytes, &bytes_[slot * bytes.size()]);
  }
  bool read(size_t slot, std::span<uint8_t> out) const override {
    if (slot < capacity_) std::copy_n(&bytes_[slot * out.size()], out.size(), out.begin());
    return slot < capacity_;
  }

 private:
  std::vector<uint8_t> bytes_;
};

fs::path cache_folder() {
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache && *cache) return fs::path(cache) / "tercel/images";
  if (const char* home = std::getenv("HOME"); home && *home) return fs::path(home) / ".cache/tercel/images";
  throw Error("neither XDG_CACHE_HOME nor HOME is set");
}

// Returns how many of the wanted bytes it may take. A process that has a removed file open still reads it.
double make_room(const fs::path& own, double wanted, double most_bytes) {
  std::error_code gone;
  std::multimap<fs::file_time_type, std::pair<fs::path, double>> oldest_first;
  double used = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(own.parent_path(), gone)) {
    const auto bytes = static_cast<double>(entry.file_size(gone));
    if (gone || entry.path().extension() != ending || entry.path() == own) continue;
    oldest_first.insert({entry.last_write_time(gone), {entry.path(), bytes}});
    used += bytes;
  }
  const double limit = std::min(most_bytes, (static_cast<double>(fs::space(own, gone).available) + used) / 2);
  for (const auto& [time, file] : oldest_first) {
    if (used + wanted > limit && fs::remove(file.first, gone)) used -= file.second;
  }
  return std::min(wanted, limit - used);
}

// The index's checksum, the index, and the slots. It is read and not mapped, so that it never counts as the process's
// memory.
class DiskStore final : public PixelStore {
 public:
  DiskStore(uint64_t key, const Size& size, double most_bytes) : start_(sizeof(uint64_t) + size.index_bytes) {
    // A new limit that changes what fits makes a new file.
    const size_t wanted = slots_within(most_bytes - static_cast<double>(start_), size);
    path_ = cache_folder() / fmt::format("{:016x}-{}{}", key, wanted, ending);
    std::error_code error;
    fs::create_directories(path_.parent_path(), error);
    file_.descriptor = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file_.descriptor < 0) fail(error ? error.value() : errno);
    // Without locks, as on some network file systems, two processes would only write the same bytes twice.
    flock(file_.descriptor, LOCK_EX);
    futimens(file_.descriptor, nullptr);
    auto bytes = static_cast<size_t>(lseek(file_.descriptor, 0, SEEK_END));
    if (bytes < start_) {
      const double room = make_room(path_, static_cast<double>(start_ + wanted * size.slot_bytes), most_bytes);
      bytes = start_ + slots_within(room - static_cast<double>(start_), size) * size.slot_bytes;
      // A full disk shows now, and not after minutes of decoding.
      if (const int failure = posix_fallocate(file_.descriptor, 0, static_cast<off_t>(bytes))) fail(failure);
    }
    capacity_ = (bytes - start_) / size.slot_bytes;
  }

  void write(size_t slot, std::span<const uint8_t> bytes) override {
    if (slot < capacity_) put(start_ + slot * bytes.size(), std::as_bytes(bytes));
  }
  bool read(size_t slot, std::span<uint8_t> out) const override {
    return slot < capacity_ && get(start_ + slot * out.size(), std::as_writable_bytes(out));
  }

  bool read_index(std::span<std::byte> out) const override {
    uint64_t checksum = 0;
    return get(0, std::as_writable_bytes(std::span(&checksum, 1))) && get(sizeof(checksum), out) &&
           checksum == XXH3_64bits(out.data(), out.size());
  }
  void finish(std::span<const std::byte> index) override {
    const uint64_t checksum = XXH3_64bits(index.data(), index.size());
    put(sizeof(checksum), index);
    put(0, std::as_bytes(std::span(&checksum, 1)));
    flock(file_.descriptor, LOCK_UN);
  }

 private:
  struct File {
    int descriptor = -1;
    ~File() {
      if (descriptor >= 0) close(descriptor);
    }
  };

  bool get(size_t offset, std::span<std::byte> out) const {
    return pread(file_.descriptor, out.data(), out.size(), static_cast<off_t>(offset)) == std::ssize(out);
  }

  void put(size_t offset, std::span<const std::byte> bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = pwrite(file_.descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
      if (written < 0) fail(errno);
      bytes = bytes.subspan(written);
      offset += written;
    }
  }

  [[noreturn]] void fail(int error_number) const {
    unlink(path_.c_str());
    throw Error("{}: cannot cache the images: {}; set XDG_CACHE_HOME to another folder", path_.parent_path().string(),
                std::generic_category().message(error_number));
  }

  size_t start_;
  fs::path path_;
  File file_;
};

}  // namespace

std::unique_ptr<PixelStore> PixelStore::in_memory(const Size& size, double most_bytes) {
  return std::make_unique<MemoryStore>(size, most_bytes);
}

std::unique_ptr<PixelStore> PixelStore::on_disk(uint64_t key, const Size& size, double most_bytes) {
  return std::make_unique<DiskStore>(key, size, most_bytes);
}

}  // namespace tercel
