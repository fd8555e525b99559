#include "core/base/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "core/base/error.h"

namespace tercel {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

bool put(const File& file, std::string_view bytes, Flush flush) {
  return file && std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
         std::fflush(file.get()) == 0 && (flush == Flush::no || fsync(fileno(file.get())) == 0);
}

}  // namespace

std::string read_file(const fs::path& path) {
  std::error_code error;
  const auto size = fs::file_size(path, error);
  if (error) throw InputError("{}: {}", path.string(), error.message());
  std::string bytes(size, '\0');
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file || std::fread(bytes.data(), 1, size, file.get()) != size) {
    throw InputError("{}: {}", path.string(), std::strerror(errno));
  }
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes, Flush flush) {
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  if (error) throw Error("{}: cannot make its folder: {}", path.string(), error.message());
  // Renaming onto a device or a pipe would replace it.
  if (fs::exists(path) && !fs::is_regular_file(path)) throw InputError("{}: not a regular file", path.string());

  const fs::path partial = path.parent_path() / ("." + path.filename().string() + ".partial");
  const File file(std::fopen(partial.c_str(), "wbe"));
  if (!put(file, bytes, flush) || std::rename(partial.c_str(), path.c_str()) != 0) {
    const std::string reason = std::strerror(errno);
    fs::remove(partial, error);
    throw Error("{}: cannot write: {}", path.string(), reason);
  }
  if (flush == Flush::no) return;
  // So that the rename outlasts a power cut. Some file systems cannot flush a folder, and the file is whole either way.
  const File folder(std::fopen(fs::absolute(path).parent_path().c_str(), "rbe"));
  if (folder) fsync(fileno(folder.get()));
}

void append_file(const fs::path& path, std::string_view bytes) {
  std::error_code error;
  const auto before = fs::file_size(path, error);
  if (error) throw Error("{}: cannot write: {}", path.string(), error.message());
  File file(std::fopen(path.c_str(), "abe"));
  if (put(file, bytes, Flush::yes)) return;
  const std::string reason = std::strerror(errno);
  file.reset();
  fs::resize_file(path, before, error);
  throw Error("{}: cannot write: {}", path.string(), reason);
}

void expect_empty_folder(const fs::path& path) {
  if (fs::exists(path) && !(fs::is_directory(path) && fs::is_empty(path)))
    throw InputError("{}: exists already; choose a new or empty folder", path.string());
}

}  // namespace tercel
