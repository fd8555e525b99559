#include "core/plan/memory_plan.h"

#include <limits>
#include <unordered_map>

namespace tercel {
namespace {

constexpr int forever = std::numeric_limits<int>::max();
// What cuDNN asks for, and a whole number of cache lines.
constexpr size_t alignment = 256;

// Buffers that take turns in the same bytes, and the steps between which those bytes are in use.
struct Tenancy {
  std::vector<Buffer*> buffers;
  size_t bytes = 0;
  int first = -1;
  int last = -1;
  size_t offset = 0;
};

bool is_local(const Buffer* buffer) { return buffer->local_bytes > 0; }

std::vector<Tenancy> find_tenancies(std::deque<Buffer>& buffers, const std::vector<Step*>& order,
                                    const std::vector<Buffer*>& outputs) {
  std::vector<Tenancy> tenancies;
  std::unordered_map<const Buffer*, size_t> index;
  for (Buffer& buffer : buffers) {
    index[&buffer] = tenancies.size();
    tenancies.push_back(
        {{&buffer},
         ((is_local(&buffer) ? buffer.local_bytes : buffer.bytes) + alignment - 1) / alignment * alignment,
         -1,
         buffer.leaf ? forever : -1});
  }
  const auto of = [&](const Buffer* buffer) -> Tenancy& { return tenancies[index.at(buffer)]; };

  for (int time = 0; time < std::ssize(order); ++time) {
    for (const Place written : order[time]->writes) {
      if (!written.buffer->leaf) of(written.buffer).first = of(written.buffer).last = time;
    }
    for (const Place read : order[time]->reads) {
      Tenancy& tenancy = of(read.buffer);
      const bool prepared = tenancy.first >= 0 && order[tenancy.first]->phase == Phase::prepare;
      tenancy.last = prepared && order[time]->phase != Phase::prepare ? forever : std::max(tenancy.last, time);
    }
  }
  for (const Buffer* output : outputs) of(output).last = forever;

  for (int time = 0; time < std::ssize(order); ++time) {
    const Step& step = *order[time];
    if (!step.overwrites) continue;
    const Buffer* before = step.overwrites.buffer;
    Buffer* after = step.writes.front().buffer;
    if (of(before).last != time || before->bytes != after->bytes || is_local(before) != is_local(after) ||
        std::ranges::count(step.reads, before, &Place::buffer) != 1)
      continue;
    of(before).last = of(after).last;
    of(before).buffers.push_back(after);
    of(after).buffers.clear();
    index[after] = index[before];
  }
  std::erase_if(tenancies,
                [](const Tenancy& tenancy) { return tenancy.buffers.empty() || tenancy.buffers[0]->is_variable(); });
  return tenancies;
}

void span_steps_that_take_turns(Tenancy& tenancy, const std::vector<Step*>& order, bool Step::* takes_turns) {
  while (tenancy.first > 0 && order[tenancy.first]->*takes_turns) --tenancy.first;
  for (int64_t next = int64_t{tenancy.last} + 1; next < std::ssize(order) && order[next]->*takes_turns; ++next)
    ++tenancy.last;
}

// Largest first, each in the lowest gap that is free for its whole life.
size_t place_tenancies(std::vector<Tenancy> tenancies, int rest) {
  std::ranges::stable_sort(tenancies, std::greater(), &Tenancy::bytes);

  size_t total = 0;
  std::vector<const Tenancy*> placed;  // by offset
  for (Tenancy& tenancy : tenancies) {
    for (const Tenancy* other : placed) {
      if (other->last < tenancy.first - rest || tenancy.last < other->first - rest) continue;
      if (tenancy.offset + tenancy.bytes <= other->offset) break;
      tenancy.offset = std::max(tenancy.offset, other->offset + other->bytes);
    }
    placed.insert(std::ranges::upper_bound(placed, tenancy.offset, {}, &Tenancy::offset), &tenancy);
    for (Buffer* buffer : tenancy.buffers) buffer->offset = tenancy.offset;
    total = std::max(total, tenancy.offset + tenancy.bytes);
  }
  return total;
}

}  // namespace

ArenaSizes lay_out_arenas(std::deque<Buffer>& buffers, const std::vector<Step*>& order,
                          const std::vector<Buffer*>& outputs, int rest) {
  std::vector<Tenancy> shared, local;
  for (Tenancy& tenancy : find_tenancies(buffers, order, outputs))
    (is_local(tenancy.buffers[0]) ? local : shared).push_back(std::move(tenancy));
  for (Tenancy& tenancy : shared) span_steps_that_take_turns(tenancy, order, &Step::follows_on);
  for (Tenancy& tenancy : local) span_steps_that_take_turns(tenancy, order, &Step::interleaved);
  return {place_tenancies(std::move(shared), rest), place_tenancies(std::move(local), 0)};
}

}  // namespace tercel
