#include "core/cpu/int8/self_check.h"

#include "core/base/random.h"
#include "core/cpu/int8/packing.h"
#include "core/cpu/isa.h"
#include "core/cpu/patches.h"

namespace tercel::cpu {
namespace {

// Every kernel's results, end to end.
std::vector<uint8_t> exercise(const Int8Kernels& kernels) {
  constexpr int channels = 120, pixels = 15, size = pixels * channels, room = size + Memory::slack;
  Random random(0);
  const auto draw = [&]<class T>(T /*type*/, int count, int low, int high, float scale = 1) {
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(static_cast<float>(random.integer(low, high)) * scale);
    return values;
  };
  const std::vector<uint8_t> x = draw(uint8_t{}, room, 0, 255);
  const std::vector<float> floats = draw(0.0F, room, 0, 255), small = draw(0.0F, room, 1, 255, 1e-4F),
                           levels = draw(0.0F, 3 * channels * channels, -16, 16);
  std::vector<uint8_t> y(size), results;
  const auto keep = [&](std::span<const uint8_t> bytes) { std::ranges::copy(bytes, std::back_inserter(results)); };
  Requantisation ending{channels,         small.data(), small.data() + 1, floats.data(), floats.data() + 1,
                        small.data() + 2, x.data(),     Activation::none, y.data(),      nullptr};

  for (const auto& [inputs, groups] : {std::pair(3, 1), std::pair(channels, 1), std::pair(channels, channels)}) {
    const int pad = inputs == channels ? 1 : 0;
    const Window window{
        1, inputs, channels, groups, {}, {}, {.in = pixels + 2 - 2 * pad, .out = pixels, .size = 3, .pad = pad}};
    const Packing packing(window);
    const Patches patches(window, false, 1, 1);
    const std::vector<std::span<const Segment>> tables = patches.segment_lists();
    std::vector<int8_t> weights(packing.group_bytes());
    std::vector<int32_t> starts(tables.size() * packing.starts_per_table());
    packing.pack(kernels, levels.data(), floats.data(), tables, weights.data(), starts.data());
    const auto run = [&](const auto& kernel) {
      patches.for_each_block({0, 1},
                             [&](int64_t, int64_t, const Patches::Block& block) { block.for_each_patch(kernel); });
      keep(y);
    };
    const std::vector<int32_t> fours = packing.fours();
    ByteProduct product{x.data(),      weights.data(), packing.depth(),
                        starts.data(), ending,         fours.empty() ? nullptr : fours.data()};
    run([&](const Patch& patch) {
      (groups == 1 ? kernels.multiply : kernels.depthwise)(product, patch);
      product.start += packing.starts_per_table();
    });
    if (groups > 1) run([&](const Patch& patch) { kernels.max_pool(x.data(), channels, patch, y.data()); });
  }
  ending.activation = Activation::hard_swish;
  kernels.rescale(x.data(), floats.data(), pixels, ending);
  keep(y);
  kernels.quantise(floats.data(), pixels, ending);
  keep(y);
  std::vector<uint32_t> totals(room);
  kernels.sum_rows(x.data(), pixels, channels, totals.data());
  keep({reinterpret_cast<const uint8_t*>(totals.data()), channels * sizeof(uint32_t)});
  return results;
}

}  // namespace

bool agrees_with_portable(const Int8Kernels& kernels) { return exercise(kernels) == exercise(portable_int8_kernels()); }

}  // namespace tercel::cpu
