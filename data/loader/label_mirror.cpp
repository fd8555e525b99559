#include "data/loader/label_mirror.h"

#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "core/base/text.h"
#include "data/dataset/label_book.h"
#include "data/image/listing.h"

namespace tercel {
namespace {

using Strings = std::vector<std::string>;
using NamePair = AugmentOptions::NamePair;

// Where `word` stands in `name` as a word of its own: in turn_right and turnRight, but not in bright.
size_t find_word(const std::string& name, const std::string& word) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_break = [&](size_t at) {
    if (at == 0 || at == name.size()) return true;
    return !(is_lower(name[at - 1]) && is_lower(name[at])) &&
           !(is_upper(name[at - 1]) && (is_lower(name[at]) || is_upper(name[at])));
  };
  const std::string lower = lower_case(name);
  size_t at = lower.find(word);
  while (at != std::string::npos && !(is_break(at) && is_break(at + word.size()))) at = lower.find(word, at + 1);
  return at;
}

// Pairs each name that says left with the one that says right.
void add_sided_pairs(const Strings& names, std::vector<NamePair>& pairs) {
  for (const std::string& name : names) {
    for (const auto& [side, other_side] : {NamePair{"left", "right"}, NamePair{"right", "left"}}) {
      const size_t at = find_word(name, side);
      if (at == std::string::npos) continue;
      const std::string opposite = lower_case(name).replace(at, side.size(), other_side);
      const auto partner = std::ranges::find(names, opposite, lower_case);
      if (partner == names.end()) {
        throw InputError("'{}' has no '{}' to change places with in a mirror; list the pairs, or [] for none", name,
                         opposite);
      }
      const NamePair pair = {name, *partner};
      if (side == "left" && !std::ranges::contains(pairs, pair)) pairs.push_back(pair);
    }
  }
}

std::vector<NamePair> default_swaps(const std::vector<LabelSpec>& labels) {
  std::vector<NamePair> pairs;
  add_sided_pairs(label_names(labels), pairs);
  for (const LabelSpec& label : labels) add_sided_pairs(label.classes, pairs);
  return pairs;
}

std::optional<std::array<size_t, 2>> find_pair(const Strings& names, const NamePair& pair) {
  const auto a = std::ranges::find(names, pair[0]);
  const auto b = std::ranges::find(names, pair[1]);
  if (a == names.end() || b == names.end()) return std::nullopt;
  return {{static_cast<size_t>(a - names.begin()), static_cast<size_t>(b - names.begin())}};
}

[[noreturn]] void refuse_pair(const NamePair& pair, const std::vector<LabelSpec>& labels) {
  Strings known = label_names(labels);
  for (const LabelSpec& label : labels) known.append_range(label.classes);
  for (const std::string& name : pair) {
    if (std::ranges::contains(known, name)) continue;
    throw InputError("no label or class is called '{}'; did you mean '{}'?", name, nearest_name(name, known));
  }
  throw InputError("'{}' and '{}' are neither two labels of one kind nor two classes of one label", pair[0], pair[1]);
}

}  // namespace

LabelMirror::LabelMirror(const AugmentOptions& options, const std::vector<LabelSpec>& labels) {
  at_place("data.augment.swap", [&] {
    if (!options.swap && !options.mirror) return;
    std::set<std::string> seen;
    for (const NamePair& pair : options.swap ? *options.swap : default_swaps(labels)) {
      for (const std::string& name : pair) {
        if (!seen.insert(name).second) throw InputError("'{}' is listed twice", name);
      }
      add_swap(pair, labels);
    }
  });
  at_place("data.augment.negate", [&] {
    if (!options.negate && !options.mirror) return;
    for (const std::string& name : options.negate ? *options.negate : default_negations(labels)) {
      const size_t label = find_label(labels, name);
      if (labels[label].kind != LabelSpec::Kind::number) throw InputError("'{}' is not a number", name);
      if (std::ranges::contains(negated_, label)) throw InputError("'{}' is listed twice", name);
      negated_.push_back(label);
    }
  });
}

void LabelMirror::add_swap(const NamePair& names, const std::vector<LabelSpec>& labels) {
  const size_t swaps_before = label_swaps_.size() + class_swaps_.size();
  if (const auto pair = find_pair(label_names(labels), names)) {
    const LabelSpec& a = labels[(*pair)[0]];
    const LabelSpec& b = labels[(*pair)[1]];
    if (a.kind == b.kind && a.classes == b.classes) label_swaps_.push_back(*pair);
  }
  for (size_t label = 0; label < labels.size(); ++label) {
    if (const auto pair = find_pair(labels[label].classes, names)) {
      class_swaps_.push_back({label, static_cast<float>((*pair)[0]), static_cast<float>((*pair)[1]),
                              labels[label].kind == LabelSpec::Kind::mask});
    }
  }
  if (label_swaps_.size() + class_swaps_.size() == swaps_before) refuse_pair(names, labels);
}

// A wrong guess would spoil half the samples and show no symptom, so only the well-known names have a default.
Strings LabelMirror::default_negations(const std::vector<LabelSpec>& labels) const {
  Strings names;
  for (size_t label = 0; label < labels.size(); ++label) {
    const bool swapped =
        std::ranges::any_of(label_swaps_, [&](const auto& pair) { return pair[0] == label || pair[1] == label; });
    if (labels[label].kind != LabelSpec::Kind::number || swapped) continue;
    const std::string name = lower_case(labels[label].name);
    if (name == "steering") {
      names.push_back(labels[label].name);
    } else if (name != "throttle" && name != "brake" && name != "speed") {
      throw InputError("does a mirror change the sign of '{}'? List the labels whose sign it changes, or [] for none",
                       labels[label].name);
    }
  }
  return names;
}

void LabelMirror::apply(std::span<float> labels) const {
  for (const size_t label : negated_) labels[label] = -labels[label];
  for (const auto& [a, b] : label_swaps_) std::swap(labels[a], labels[b]);
  for (const ClassSwap& swap : class_swaps_) {
    if (!swap.in_mask) swap.apply(labels[swap.label]);
  }
}

void LabelMirror::apply_to_mask(std::span<float> mask) const {
  for (const ClassSwap& swap : class_swaps_) {
    if (!swap.in_mask) continue;
    for (float& pixel : mask) swap.apply(pixel);
  }
}

}  // namespace tercel
