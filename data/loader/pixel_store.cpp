#include "data/loader/pixel_store.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "core/base/error.h"

namespace tercel {
namespace {

constexpr double megabyte = 1 << 20;

double available_bytes() {
  double bytes = 0;
  std::ifstream meminfo("/proc/meminfo");
  for (std::string word; meminfo >> word;) {
    if (word == "MemAvailable:" && meminfo >> bytes) bytes *= 1024;
  }
  // In a container, the figure above is the host's.
  for (const char* file : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double limit = 0; std::ifstream(file) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

fs::path cache_folder() {
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache && *cache) return fs::path(cache) / "tercel";
  if (const char* home = std::getenv("HOME"); home && *home) return fs::path(home) / ".cache/tercel";
  return "/var/tmp";
}

}  // namespace

PixelStore::PixelStore(size_t slots, size_t slot_bytes, std::optional<double> memory_mb)
    : slot_bytes_(slot_bytes), size_(std::max<size_t>(slots * slot_bytes, 1)) {
  if (size_ > (memory_mb ? *memory_mb * megabyte : available_bytes() / 2)) reserve_file();
  void* mapping = on_disk() ? mmap(nullptr, size_, PROT_READ, MAP_SHARED, file_.descriptor, 0)
                            : mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) fail(errno);
  mapping_ = static_cast<uint8_t*>(mapping);
}

PixelStore::~PixelStore() { munmap(mapping_, size_); }

PixelStore::File::~File() {
  if (descriptor >= 0) close(descriptor);
}

void PixelStore::reserve_file() {
  folder_ = cache_folder();
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) fail(error.value());
  std::string name = folder_ / "images-XXXXXX";
  file_.descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (file_.descriptor < 0) fail(errno);
  unlink(name.c_str());
  // A full disk shows now, and not after minutes of decoding.
  if (const int failure = posix_fallocate(file_.descriptor, 0, static_cast<off_t>(size_))) fail(failure);
}

void PixelStore::write(size_t slot, std::span<const uint8_t> bytes) {
  size_t offset = slot * slot_bytes_;
  if (!on_disk()) {
    std::ranges::copy(bytes, mapping_ + offset);
    return;
  }
  // Not through the mapping, where a failed write would be a signal instead of an error.
  while (!bytes.empty()) {
    const ssize_t written = pwrite(file_.descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0) fail(errno);
    bytes = bytes.subspan(written);
    offset += written;
  }
}

void PixelStore::fail(int error_number) const {
  const std::string cause = std::generic_category().message(error_number);
  if (folder_.empty()) {
    throw Error("cannot keep {:.0f} MB of images in memory: {}; lower data.cache_mb", size_ / megabyte, cause);
  }
  throw Error("{}: cannot cache {:.0f} MB of images: {}; set XDG_CACHE_HOME to another folder, or raise data.cache_mb",
              folder_.string(), size_ / megabyte, cause);
}

}  // namespace tercel
