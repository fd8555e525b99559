#pragma once

#include <functional>
#include <map>
#include <string>

#include "core/graph/array.h"

namespace tercel {

// The values of parameters and state, by name. A graph shares its store with every program compiled from it, so
// what one program trains the others see. An array keeps its type and its address for the life of the store.
// Programs that only read may run on several threads at once; anything that writes needs the store to itself.
class Store {
 public:
  bool has(const std::string& name) const { return arrays_.contains(name); }
  const Array& get(const std::string& name);
  // Adds the array, or overwrites one of the same type.
  void set(const std::string& name, const Array& value);
  const std::map<std::string, Array>& arrays();

  // The rest is for back ends.

  // Goes up with every change, so that a program knows when its packed weights or device copies are stale.
  uint64_t version() const { return version_; }
  // Records that a program has assigned variables. One that keeps them on a device passes `download`, which must
  // outlive the call until `synchronise` has run: that happens before anyone else reads or writes.
  void changed(const std::function<void()>* download = nullptr);
  void synchronise();

 private:
  std::map<std::string, Array> arrays_;
  uint64_t version_ = 1;
  const std::function<void()>* download_ = nullptr;
};

}  // namespace tercel
