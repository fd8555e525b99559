#pragma once

#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/base/json.h"

namespace tercel {

// The values that a numeric setting may take, both ends included.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

// A view of one object in a JSON config. Reading a key is what defines it: after the readers have run,
// `refuse_unknown_keys` names anything that nobody asked for, and `text` holds every default that was used.
// Copies share the document. Every error is an InputError of the form "file: section.key: cause".
//
// T is bool, int, double, std::string, a std::vector of the last three, or a std::vector of vectors of strings.
// A single value stands for a list of one, and null for a key that is left out.
class Config {
 public:
  static Config load(const fs::path& file);
  // `origin` names the text in errors, and `folder` anchors its relative paths.
  static Config parse(std::string_view text, const std::string& origin, const fs::path& folder = ".");

  // Applies "train.epochs=5" or "task.heads.0.weight=2". The value is JSON, or else plain text.
  void set(const std::string& assignment);

  bool has(const std::string& key) const;
  template <class T>
  T get(const std::string& key, const T& fallback, Range range = {}) const;
  template <class T>
  T require(const std::string& key, Range range = {}) const;
  // The position of the value among `names`; the first is the default.
  int choice(const std::string& key, const std::vector<std::string>& names) const;
  // Absolute paths, taken as relative to the config's file, or to the working folder if `set` gave them.
  std::vector<fs::path> paths(const std::string& key) const;
  template <class T>
  void put(const std::string& key, const T& value);

  // A missing section reads as an empty one.
  Config section(const std::string& key) const;
  std::vector<Config> sections(const std::string& key) const;

  [[noreturn]] void fail(const std::string& key, const std::string& cause) const;
  // In this section and all that have been read within it.
  void refuse_unknown_keys() const;
  // In this section alone, for a reader that knows its keys beforehand.
  void allow_only(const std::vector<std::string>& keys) const;

  const Json& json() const;
  std::string text() const;

 private:
  struct Document;
  Config(std::shared_ptr<Document> document, std::string pointer);
  Json& object() const;
  std::string pointer_to(const std::string& key) const;

  std::shared_ptr<Document> document_;
  std::string pointer_;  // a JSON pointer, since references into the document do not survive its growth
};

}  // namespace tercel
