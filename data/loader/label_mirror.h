#pragma once

#include <array>
#include <span>
#include <vector>

#include "data/loader/options.h"

namespace tercel {

// What becomes of a sample's labels when its image is mirrored.
class LabelMirror {
 public:
  // Throws an InputError for a name that does not exist, and where a mirror's effect on a label would be a guess.
  LabelMirror(const AugmentOptions& options, const std::vector<LabelSpec>& labels);

  void apply(std::span<float> labels) const;
  void apply_to_mask(std::span<float> mask) const;

 private:
  struct ClassSwap {
    size_t label;
    float a, b;
    bool in_mask;

    void apply(float& value) const {
      if (value == a || value == b) value = a + b - value;
    }
  };

  void add_swap(const AugmentOptions::NamePair& names, const std::vector<LabelSpec>& labels);
  std::vector<std::string> default_negations(const std::vector<LabelSpec>& labels) const;

  std::vector<size_t> negated_;
  std::vector<std::array<size_t, 2>> label_swaps_;
  std::vector<ClassSwap> class_swaps_;
};

}  // namespace tercel
