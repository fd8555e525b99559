#include "core/cpu/rounds.h"

#include <cmath>
#include <span>
#include <unordered_set>

namespace tercel::cpu {
namespace {

bool holds(const std::vector<Place>& places, const Buffer* buffer) {
  return buffer && std::ranges::contains(places, buffer, &Place::buffer);
}

// By how many of `pieces` a step must trail an earlier one.
int gap_between(const Slices& earlier, const Slices& later, int pieces) {
  const double reach = earlier.reach.value_or(Reach{}).behind + later.reach.value_or(Reach{}).ahead;
  // Each step rounds a piece down to its own slices.
  const bool rounds_further = !earlier.reach && (later.reach || earlier.count % later.count != 0);
  const double rounding = rounds_further ? 1 / static_cast<double>(earlier.count) : 0;
  return static_cast<int>(std::ceil((reach + rounding) * pieces));
}

class RoundMaker {
 public:
  RoundMaker(const std::vector<Task>& tasks, int64_t slices, int64_t tile, int64_t cache_bytes)
      : tasks_(tasks), slices_(slices), tile_(tile), cache_bytes_(cache_bytes) {}

  // How many pieces a step would like its tile in, and how many it allows.
  int64_t pieces_wanted(const Step* step) const { return divide_up(bytes(step), cache_bytes_ / 2); }
  int64_t pieces_allowed(const Step* step) const {
    const Slices& own = tasks_[step->id].slices;
    return own.reach ? pieces_wanted(step) : own.count / slices_ * tile_ / own.least;
  }
  bool is_worth_cutting(const Step* step) const { return std::min(pieces_wanted(step), pieces_allowed(step)) >= 3; }
  bool can_be_cut(const Step* step) const { return tasks_[step->id].slices.reach || pieces_allowed(step) >= 3; }

  void add_whole(const Step* step) {
    if (rounds_.empty() || open_bytes_ + bytes(step) > 8 * cache_bytes_) {
      rounds_.emplace_back();
      open_bytes_ = 0;
    }
    open_bytes_ += bytes(step);
    add_call(rounds_.back(), step, {}, take_untouched(step));
  }

  void add_interleaved(std::span<Step* const> steps) {
    int64_t wanted = 1, allowed = std::numeric_limits<int>::max();
    for (const Step* step : steps) {
      wanted = std::max(wanted, pieces_wanted(step));
      if (!tasks_[step->id].slices.reach) allowed = std::min(allowed, pieces_allowed(step));
    }
    const auto pieces = static_cast<int>(std::min(wanted, allowed));
    const size_t first_round = rounds_.size();
    std::vector<int> lags;
    for (Step* step : steps) {
      step->interleaved = !lags.empty();
      int lag = 0;
      for (size_t i = 0; i < lags.size(); ++i) {
        if (depends_on(*step, *steps[i]))
          lag = std::max(lag, lags[i] + gap_between(in_tile(steps[i]), in_tile(step), pieces));
      }
      lags.push_back(lag);
      rounds_.resize(std::max(rounds_.size(), first_round + lag + pieces));
      const std::vector<const Buffer*> untouched = take_untouched(step);
      for (int i = 0; i < pieces; ++i) add_call(rounds_[first_round + lag + i], step, {i, pieces}, untouched);
    }
    open_bytes_ = 8 * cache_bytes_;
  }

  std::vector<Round> finish() { return std::move(rounds_); }

 private:
  int64_t bytes(const Step* step) const { return tasks_[step->id].slices.bytes() / slices_ * tile_; }

  // Those of the smallest tile, which is where rounding weighs most.
  Slices in_tile(const Step* step) const {
    Slices own = tasks_[step->id].slices;
    own.count /= slices_;
    return own;
  }

  bool depends_on(const Step& later, const Step& earlier) const {
    return holds(earlier.reads, later.overwrites.buffer) ||
           std::ranges::any_of(later.reads, [&](Place read) { return holds(earlier.writes, read.buffer); });
  }

  std::vector<const Buffer*> take_untouched(const Step* step) {
    std::vector<const Buffer*> untouched;
    for (const Place place : tasks_[step->id].slices.places) {
      if (place && !place.partial && touched_.insert(place.buffer).second) untouched.push_back(place.buffer);
    }
    return untouched;
  }

  static void add_call(Round& round, const Step* step, Piece piece, const std::vector<const Buffer*>& untouched) {
    round.calls.emplace_back(step, piece);
    for (const Buffer* buffer : untouched) {
      if (round.fetched.size() < Round::most_fetched) round.fetched.emplace_back(buffer, piece);
    }
  }

  const std::vector<Task>& tasks_;
  int64_t slices_, tile_, cache_bytes_;
  std::vector<Round> rounds_;
  int64_t open_bytes_ = 0;
  std::unordered_set<const Buffer*> touched_;
};

}  // namespace

std::vector<Round> plan_rounds(const std::vector<Step*>& steps, const std::vector<Task>& tasks, int64_t slices,
                               int64_t tile, int64_t cache_bytes) {
  // Each step more puts the last one further behind the first.
  constexpr ptrdiff_t most_interleaved = 8;
  RoundMaker maker(tasks, slices, tile, cache_bytes);
  for (auto first = steps.begin(); first != steps.end();) {
    const auto last = std::find_if_not(first, first + std::min(most_interleaved, steps.end() - first),
                                       [&](const Step* step) { return maker.can_be_cut(step); });
    if (last - first > 1 && std::any_of(first, last, [&](const Step* step) { return maker.is_worth_cutting(step); })) {
      maker.add_interleaved({first, last});
      first = last;
    } else {
      maker.add_whole(*first++);
    }
  }
  return maker.finish();
}

}  // namespace tercel::cpu
