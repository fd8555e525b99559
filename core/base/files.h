#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tercel {

namespace fs = std::filesystem;

// Throws an InputError that names the file and the system's reason.
std::string read_file(const fs::path& path);

// Waiting for the disk takes milliseconds, which is too long for each of thousands of files that can be made again.
enum class Flush : bool { no, yes };

// Writes beside `path`, flushes to the disk and renames, so a crash or a full disk leaves the old file whole.
// Makes the folders on the way.
void write_file(const fs::path& path, std::string_view bytes, Flush flush = Flush::yes);

// Adds to the end of a file and flushes it. If that fails, the file is cut back to what it was.
void append_file(const fs::path& path, std::string_view bytes);

// Refuses a path that holds anything.
void expect_empty_folder(const fs::path& path);

}  // namespace tercel
