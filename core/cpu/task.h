#pragma once

#include <functional>
#include <optional>

#include "core/cpu/kernels.h"
#include "core/plan/plan.h"

// A step as the CPU runs it, and the memory of the threads that share it.

namespace tercel::cpu {

inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
inline int64_t round_up(int64_t a, int64_t multiple) { return divide_up(a, multiple) * multiple; }

struct Range {
  int64_t first, last;
  int64_t size() const { return last - first; }
};

// One of `count` shares of `total`, as equal as can be.
inline Range share_of(int64_t total, int64_t index, int64_t count) {
  return {total * index / count, total * (index + 1) / count};
}

// One call of a step by one of the threads that share it. Work is divided by rule, never by who is free, so sums repeat
// bit for bit. In a chain, a worker calls the step once for each of its tiles.
struct Worker {
  int index;
  Range mine;  // of `parts`
  int64_t parts;
  bool begins = true;  // its first call of this run
  Lookahead* ahead = nullptr;
  int64_t tile_start = 0, tile_parts = 1;  // the tile that `mine` is a piece of starts at this fraction

  Range share(int64_t total) const { return {total * mine.first / parts, total * mine.last / parts}; }

  // Where the value starts. Of a local one only this tile exists, and the rest must not be touched.
  template <class T = float>
  T* at(Place place) const {
    if (!place || place.buffer->local_bytes == 0) return place.data<T>();
    const Buffer& buffer = *place.buffer;
    return reinterpret_cast<T*>(buffer.data + index * buffer.worker_stride -
                                static_cast<int64_t>(buffer.bytes) / tile_parts * tile_start);
  }
};

// Memory for one call of a step. `Worker::at` finds it.
inline Place scratch_for(Step& step, size_t bytes) {
  const Place place = step.produce(0);
  place.buffer->local_bytes = bytes + Memory::slack;
  return place;
}

// An equal piece of memory for each worker, on cache lines of its own, that lasts from call to call and into later
// steps.
class PerWorker {
 public:
  PerWorker(Step& step, int workers, size_t bytes)
      : stride_(round_up(static_cast<int64_t>(bytes + Memory::slack), Memory::alignment)),
        place_(step.produce(stride_ * workers)) {}

  Place place() const { return place_; }
  template <class T = float>
  T* of(int worker) const {
    return reinterpret_cast<T*>(place_.data<std::byte>() + worker * stride_);
  }

 private:
  size_t stride_;
  Place place_;
};

// For a step that can stop within a slice: when it has done some fraction, it has touched nothing more than `ahead`
// past that, and has finished with all that lies more than `behind` before it.
struct Reach {
  double ahead = 0, behind = 0;
};

// Says that a step falls into `count` equal slices, such as samples or pixels, each of which touches only the same
// slice of each of `places`. Such a step can join a chain.
struct Slices {
  int64_t count = 0;
  std::vector<Place> places;
  int64_t least = 1;  // fewer in a call would waste time
  std::optional<Reach> reach;

  int64_t bytes() const {
    int64_t total = 0;
    for (const Place place : places) total += place ? static_cast<int64_t>(place.buffer->bytes) : 0;
    return total;
  }
};

struct Task {
  int workers = 1;
  std::function<void(Worker)> work;
  Slices slices;
};

}  // namespace tercel::cpu
