#include "core/cpu/chains.h"

#include <omp.h>

#include <array>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

namespace tercel::cpu {
namespace {

using Buffers = std::unordered_set<const Buffer*>;

// How finely one or more steps can be cut.
struct Grain {
  int64_t slices;
  int64_t most_tiles;
  int64_t bytes;  // that the largest step passes over

  static Grain of(const Slices& slices) {
    return {slices.count, std::max<int64_t>(slices.count / slices.least, 1), slices.bytes()};
  }
  Grain with(const Grain& other) const {
    const int64_t common = std::gcd(slices, other.slices);
    return {common, std::min({most_tiles, other.most_tiles, common}), std::max(bytes, other.bytes)};
  }
  int64_t smallest_tile_bytes() const { return bytes / most_tiles; }
  // Uneven shares may cost up to a fifth, which is less than a chain gains.
  bool suits(int workers) const { return 5 * slices >= 4 * round_up(slices, workers) && slices >= workers; }
};

bool touches_only_slices(const Step& step, const Slices& slices, const Buffer* buffer) {
  const auto is_whole = [&](Place place) { return place.buffer == buffer && !place.partial; };
  return std::ranges::count_if(slices.places, is_whole) == std::ranges::count(step.reads, buffer, &Place::buffer) +
                                                               std::ranges::count(step.writes, buffer, &Place::buffer);
}

// Takes the steps in order. One that cannot be sliced goes before the open chain or, if it needs its results, after it.
class ChainMaker {
 public:
  ChainMaker(const std::vector<Task>& tasks, int threads, int64_t cache_bytes)
      : tasks_(tasks), threads_(threads), cache_bytes_(cache_bytes) {}

  void add(Step* step) {
    if (step->phase != Phase::main) close();
    const Task& task = tasks_[step->id];
    const Grain grain = Grain::of(task.slices);
    if (step->phase != Phase::main || task.workers != threads_ || !grain.suits(threads_) ||
        grain.bytes < cache_bytes_ / 4) {
      return add_unsliced(step);
    }
    if (!open_.empty() && !can_join(*step, grain)) close();
    grain_ = open_.empty() ? grain : grain_.with(grain);
    open_.push_back(step);
    // Later tiles of an earlier step would find it changed.
    if (read_whole_.contains(step->overwrites.buffer)) step->overwrites = {};
    for (const Place read : step->reads) {
      if (!touches_only_slices(*step, task.slices, read.buffer)) read_whole_.insert(read.buffer);
    }
    for (const Place written : step->writes)
      (touches_only_slices(*step, task.slices, written.buffer) ? sliced_ : late_).insert(written.buffer);
  }

  std::vector<Chain> finish() {
    close();
    return std::move(chains_);
  }

 private:
  void add_alone(Step* step) {
    const int workers = tasks_[step->id].workers;
    chains_.push_back({{step}, workers, workers, 1, {Round{.calls = {{step, Piece{}}}}}});
  }

  void add_unsliced(Step* step) {
    const auto is_pending = [&](Place read) { return sliced_.contains(read.buffer) || late_.contains(read.buffer); };
    if (std::ranges::none_of(step->reads, is_pending)) return add_alone(step);
    after_.push_back(step);
    for (const Place written : step->writes) late_.insert(written.buffer);
  }

  bool can_join(const Step& step, const Grain& grain) const {
    const auto must_wait = [&](Place read) {
      return late_.contains(read.buffer) ||
             (sliced_.contains(read.buffer) && !touches_only_slices(step, tasks_[step.id].slices, read.buffer));
    };
    const Grain joined = grain_.with(grain);
    // A step that needs large tiles must not push the others' out of the last-level cache.
    const int64_t bearable =
        std::max(8 * cache_bytes_, 3 * std::max(grain_.smallest_tile_bytes(), grain.smallest_tile_bytes()));
    return std::ranges::none_of(step.reads, must_wait) && joined.suits(threads_) &&
           joined.smallest_tile_bytes() <= bearable;
  }

  void close() {
    if (open_.size() == 1) add_alone(open_[0]);
    if (open_.size() > 1) {
      const int64_t tiles = std::min(divide_up(grain_.bytes, cache_bytes_ / 2), grain_.most_tiles);
      const int64_t share = divide_up(grain_.slices, threads_);
      int64_t tile = divide_up(share, std::max<int64_t>(tiles / threads_, 1));
      // Whole register tiles, where the slices are pixels.
      if (tile > 48) tile = round_up(tile, 12);
      chains_.push_back(
          {open_, threads_, grain_.slices, tile, plan_rounds(open_, tasks_, grain_.slices, tile, cache_bytes_)});
    }
    for (Step* step : after_) add_alone(step);
    open_.clear();

    after_.clear();
    sliced_.clear();
    late_.clear();
    read_whole_.clear();
  }

  const std::vector<Task>& tasks_;
  int threads_;
  int64_t cache_bytes_;
  std::vector<Chain> chains_;
  std::vector<Step*> open_, after_;

  Grain grain_{};
  Buffers sliced_;      // written by the open chain a slice at a time
  Buffers late_;        // not ready until it has ended
  Buffers read_whole_;  // by it
};

void make_buffers_local(Plan& plan, const std::vector<Chain>& chains, const std::vector<Task>& tasks) {
  std::unordered_map<const Buffer*, const Chain*> last_reader;
  for (const Chain& chain : chains) {
    for (const Step* step : chain.steps) {
      for (const Place read : step->reads) last_reader[read.buffer] = &chain;
    }
  }
  for (const NamedTensor& output : plan.graph().outputs()) last_reader[plan.place(output.tensor).buffer] = nullptr;
  for (const Chain& chain : chains) {
    for (const Step* step : chain.steps) {
      for (const Place written : step->writes) {
        Buffer& buffer = *written.buffer;
        if (!buffer.leaf && last_reader[&buffer] == &chain &&
            touches_only_slices(*step, tasks[step->id].slices, &buffer))
          buffer.local_bytes = buffer.bytes / chain.slices * chain.tile;
      }
    }
  }
}

// Of a tile, in units of which each slice has `each`.
Range piece_of(Range tile, Piece piece, int64_t each) {
  const Range within = share_of(tile.size() * each, piece.index, piece.count);
  return {tile.first * each + within.first, tile.first * each + within.last};
}

}  // namespace

void Chain::run(int worker, const std::vector<Task>& tasks, double* seconds) const {
  const Range mine = share_of(slices, worker, workers);
  const auto tile_from = [&](int64_t first) { return Range{first, std::min(first + tile, mine.last)}; };
  for (Range now = tile_from(mine.first); now.size() > 0; now = tile_from(now.last)) {
    for (size_t i = 0; i < rounds.size(); ++i) {
      std::array<Lookahead::Span, Round::most_fetched> spans;
      Lookahead ahead{spans.data(), spans.data()};
      for (const auto& [buffer, piece] : rounds[(i + 1) % rounds.size()].fetched) {
        const Range bytes = piece_of(i + 1 < rounds.size() ? now : tile_from(now.last), piece,
                                     static_cast<int64_t>(buffer->bytes) / slices);
        const auto* start = reinterpret_cast<const char*>(buffer->data);
        if (bytes.size() > 0 && buffer->local_bytes == 0) *ahead.end++ = {start + bytes.first, start + bytes.last};
      }
      for (const auto& [step, piece] : rounds[i].calls) {
        const Task& task = tasks[step->id];
        const int64_t each = task.slices.reach || piece.count == 1 ? piece.count : task.slices.count / slices;
        const Range range = piece_of(now, piece, each);
        if (range.size() == 0) continue;
        if (seconds) seconds[step->id] -= omp_get_wtime();
        task.work({worker, range, slices * each, range.first == mine.first * each, &ahead, now.first, slices});
        if (seconds) seconds[step->id] += omp_get_wtime();
      }
    }
  }
}

std::vector<Chain> form_chains(Plan& plan, const std::vector<Task>& tasks, int threads, int64_t cache_bytes) {
  ChainMaker maker(tasks, threads, cache_bytes);
  for (Step* step : plan.order()) maker.add(step);
  std::vector<Chain> chains = maker.finish();
  std::vector<Step*> order;
  for (const Chain& chain : chains) {
    for (Step* step : chain.steps) {
      step->follows_on = step != chain.steps.front();
      order.push_back(step);
    }
  }
  plan.reorder(std::move(order));
  make_buffers_local(plan, chains, tasks);
  return chains;
}

}  // namespace tercel::cpu
