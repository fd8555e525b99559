#include "data/dataset/split.h"

#include <cmath>
#include <map>
#include <set>

namespace tercel {
namespace {

using Placement = Sequence::Placement;

// Something that both sides should see: a label and one of its classes or flag values, or any value of a number.
using Trait = std::pair<size_t, float>;

// Chooses whole sequences for validation. Among equals it takes the later recording.
class HoldOut {
 public:
  HoldOut(std::vector<Sequence>& sequences, const std::vector<LabelSpec>& labels, double fraction) {
    for (auto sequence = sequences.rbegin(); sequence != sequences.rend(); ++sequence) {
      if (sequence->placement != Placement::whole) continue;
      Candidate& candidate =
          candidates_.emplace_back(Candidate{&*sequence, static_cast<double>(sequence->samples.size())});
      for (const Sample& sample : sequence->samples) {
        for (size_t i = 0; i < labels.size(); ++i) {
          if (std::isnan(sample.labels[i])) continue;
          candidate.traits.emplace(i, labels[i].is_number() ? 0 : sample.labels[i]);
        }
      }
      for (const Trait& trait : candidate.traits) ++counts_[trait].train;
      wanted_ += fraction * candidate.size;
    }
  }

  void place() {
    // A sequence taken for a rare trait usually brings the common ones along.
    std::multimap<int, Trait> rarest_first;
    for (const auto& [trait, count] : counts_) rarest_first.emplace(count.train, trait);
    for (const auto& [sequences, trait] : rarest_first) {
      if (counts_[trait].validation == 0) take_one_with(trait);
    }
    bool any_held = false;
    for (Candidate& candidate : candidates_) {
      const bool brings_closer = candidate.size < 2 * wanted_;
      if (brings_closer && can_spare(candidate)) take(candidate);
      any_held |= is_held(candidate);
    }
    for (Candidate& candidate : candidates_) {
      if (!is_held(candidate)) candidate.sequence->placement = any_held ? Placement::train : Placement::divided;
    }
  }

 private:
  struct Candidate {
    Sequence* sequence;
    double size;
    std::set<Trait> traits;
  };
  struct SequenceCount {
    int train = 0;
    int validation = 0;
  };

  static bool is_held(const Candidate& candidate) { return candidate.sequence->placement == Placement::validation; }

  // Training never loses the last sequence that shows a trait.
  bool can_spare(const Candidate& candidate) const {
    return !is_held(candidate) && held_ + 1 < candidates_.size() &&
           std::ranges::all_of(candidate.traits, [&](const Trait& trait) { return counts_.at(trait).train > 1; });
  }

  // The first that fits in what is still wanted, or else the smallest.
  void take_one_with(const Trait& trait) {
    Candidate* best = nullptr;
    for (Candidate& candidate : candidates_) {
      if (!candidate.traits.contains(trait) || !can_spare(candidate)) continue;
      if (!best || candidate.size < best->size) best = &candidate;
      if (candidate.size <= wanted_) break;
    }
    if (best) take(*best);
  }

  void take(Candidate& candidate) {
    candidate.sequence->placement = Placement::validation;
    wanted_ -= candidate.size;
    ++held_;
    for (const Trait& trait : candidate.traits) {
      --counts_[trait].train;
      ++counts_[trait].validation;
    }
  }

  std::vector<Candidate> candidates_;
  std::map<Trait, SequenceCount> counts_;
  double wanted_ = 0;  // samples that validation still lacks
  size_t held_ = 0;
};

size_t training_share(const Sequence& sequence, double fraction) {
  const size_t size = sequence.samples.size();
  if (sequence.placement == Placement::validation) return 0;
  if (sequence.placement != Placement::divided || fraction == 0 || size < 2) return size;
  return size - std::clamp<size_t>(std::lround(fraction * size), 1, size - 1);
}

int next_sequence_id(const Dataset& dataset) {
  const auto last = [](const std::vector<Sample>& side) { return side.empty() ? -1 : side.back().sequence; };
  return std::max(last(dataset.train), last(dataset.validation)) + 1;
}

}  // namespace

void split_sequences(std::vector<Sequence> sequences, double fraction, Dataset& dataset) {
  if (fraction > 0) HoldOut(sequences, dataset.labels, fraction).place();
  for (Sequence& sequence : sequences) {
    const int id = next_sequence_id(dataset);
    const size_t share = training_share(sequence, fraction);
    for (size_t i = 0; i < sequence.samples.size(); ++i) {
      (i < share ? dataset.train : dataset.validation).emplace_back(std::move(sequence.samples[i])).sequence = id;
    }
  }
}

}  // namespace tercel
