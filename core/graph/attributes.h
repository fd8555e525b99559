#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "core/graph/shape.h"

namespace tercel {

// An op's settings, in the few forms that a model file can hold. A single number is a list of one.
// "shape" is special: compiling replaces its batch axis.
class Attributes {
 public:
  using Value = std::variant<std::vector<int64_t>, std::vector<double>, std::string>;

  Attributes& set(const std::string& key, Value value);
  Attributes& set_integer(const std::string& key, int64_t value) { return set(key, std::vector{value}); }
  Attributes& set_real(const std::string& key, double value) { return set(key, std::vector{value}); }

  bool has(const std::string& key) const { return values_.contains(key); }
  const std::vector<int64_t>& integers(const std::string& key) const;
  const std::vector<double>& reals(const std::string& key) const;
  const std::string& text(const std::string& key) const;
  int64_t integer(const std::string& key) const;
  double real(const std::string& key) const;

  const std::map<std::string, Value>& values() const { return values_; }

 private:
  std::map<std::string, Value> values_;
};

// "groups=[1] stride=[2, 2]". Different attributes give different text.
std::string to_string(const Attributes& attributes);

}  // namespace tercel
