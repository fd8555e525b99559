#include "core/cuda/dependencies.h"

namespace tercel::cuda {
namespace {

bool overlap(const std::vector<Footprint::Bytes>& some, const std::vector<Footprint::Bytes>& others) {
  const std::less<> before;
  return std::ranges::any_of(some, [&](Footprint::Bytes a) {
    return std::ranges::any_of(others, [&](Footprint::Bytes b) {
      return before(a.data(), b.data() + b.size()) && before(b.data(), a.data() + a.size());
    });
  });
}

bool conflict(const Footprint& a, const Footprint& b) {
  return overlap(a.writes, b.reads) || overlap(a.reads, b.writes) || overlap(a.writes, b.writes);
}

}  // namespace

Footprint footprint_of(const Step& step) {
  Footprint footprint;
  for (const Place place : step.reads) footprint.reads.emplace_back(place.buffer->data, place.buffer->bytes);
  for (const Place place : step.writes) footprint.writes.emplace_back(place.buffer->data, place.buffer->bytes);
  return footprint;
}

std::vector<std::vector<int>> find_dependencies(const std::vector<Footprint>& work) {
  std::vector<std::vector<int>> dependencies(work.size());
  for (int later = 0; later < std::ssize(work); ++later) {
    std::vector<bool> awaited(later);
    for (int earlier = later - 1; earlier >= 0; --earlier) {
      if (!awaited[earlier]) {
        if (!conflict(work[earlier], work[later])) continue;
        dependencies[later].push_back(earlier);
      }
      for (const int indirect : dependencies[earlier]) awaited[indirect] = true;
    }
  }
  return dependencies;
}

}  // namespace tercel::cuda
