#include "core/graph/attributes.h"

#include <fmt/ranges.h>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tercel {
namespace {

template <class T>
const T& lookup(const Attributes& attributes, const std::string& key) {
  const auto found = attributes.values().find(key);
  const T* value = found == attributes.values().end() ? nullptr : std::get_if<T>(&found->second);
  if (!value) throw InputError("the attribute '{}' is missing or of the wrong kind", key);
  return *value;
}

template <class T>
T only(const std::vector<T>& list, const std::string& key) {
  if (list.size() != 1) throw InputError("the attribute '{}' must be one number", key);
  return list.front();
}

}  // namespace

Attributes& Attributes::set(const std::string& key, Value value) {
  values_[key] = std::move(value);
  return *this;
}

const std::vector<int64_t>& Attributes::integers(const std::string& key) const {
  return lookup<std::vector<int64_t>>(*this, key);
}
const std::vector<double>& Attributes::reals(const std::string& key) const {
  return lookup<std::vector<double>>(*this, key);
}
const std::string& Attributes::text(const std::string& key) const { return lookup<std::string>(*this, key); }
int64_t Attributes::integer(const std::string& key) const { return only(integers(key), key); }
double Attributes::real(const std::string& key) const { return only(reals(key), key); }

std::string to_string(const Attributes& attributes) {
  std::vector<std::string> items;
  for (const auto& [key, value] : attributes.values()) {
    items.push_back(key + "=" + std::visit([](const auto& held) { return fmt::format("{}", held); }, value));
  }
  return join(items, " ");
}

}  // namespace tercel
