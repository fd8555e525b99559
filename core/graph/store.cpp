#include "core/graph/store.h"

#include <cstring>
#include <utility>

#include "core/base/error.h"

namespace tercel {

const Array& Store::get(const std::string& name) {
  const auto found = arrays().find(name);
  if (found == arrays_.end()) throw InputError("there is no value for '{}'", name);
  return found->second;
}

void Store::set(const std::string& name, const Array& value) {
  synchronise();
  const auto [place, added] = arrays_.try_emplace(name, value);
  const Array& array = place->second;
  if (array.type() != value.type()) {
    throw InputError("'{}' is {}, not {}", name, to_string(array.type()), to_string(value.type()));
  }
  if (!added) std::memmove(array.view().data, value.view().data, value.type().bytes());
  changed();
}

const std::map<std::string, Array>& Store::arrays() {
  synchronise();
  return arrays_;
}

void Store::changed(const std::function<void()>* download) {
  download_ = download;
  ++version_;
}

void Store::synchronise() {
  if (download_) (*std::exchange(download_, nullptr))();
}

}  // namespace tercel
