// Steps for int8_conv.

#include <memory>

#include "core/cpu/int8/packing.h"
#include "core/cpu/int8/steps.h"
#include "core/cpu/isa.h"
#include "core/cpu/matrix.h"
#include "core/cpu/patches.h"
#include "core/ops/levels.h"

namespace tercel::cpu {
namespace {

// Gathered inputs cannot stop at the edge of the image, so they come from a copy with a border of zero points. Returns
// that copy, if one is needed, and makes `window` fit it.
Place add_border(Lowering& lowering, Tensor conv, Window& window) {
  const Window from = window;
  for (WindowAxis* axis : {&window.depth, &window.height, &window.width}) {
    axis->in = std::max(axis->source(axis->out - 1, axis->size - 1) + 1, axis->in) + axis->pad;
    axis->pad = 0;
  }
  if (window == from) return {};
  const int64_t channels = from.in_channels, lines = int64_t{from.batch} * window.depth.in * window.height.in;
  const int64_t length = window.width.in * channels, before = from.width.pad * channels, own = from.width.in * channels;
  Step& blank = lowering.plan.add_step("blank_line", conv.input(1));
  const Place zero = blank.read(conv.input(1)), zeros = blank.produce(length);
  lowering.define(blank, 1, [=](Worker) {
    for (int64_t i = 0; i < length; ++i) zeros.data<uint8_t>()[i] = static_cast<uint8_t>(zero.data()[i % channels]);
  });

  Step& step = lowering.plan.add_step("add_border", conv.input(0));
  step.read(zeros);
  const Place x = step.read(conv.input(0)), copy = step.produce(lines * length);
  lowering.define(step, lowering.workers_for(lines * length / 16), [=](Worker worker) {
    const Range mine = worker.share(lines);
    for (auto line = static_cast<int>(mine.first); line < mine.last; ++line) {
      const int plane = line / window.height.in, sample = plane / window.depth.in;
      const int y = line % window.height.in - from.height.pad, z = plane % window.depth.in - from.depth.pad;
      uint8_t* to = copy.data<uint8_t>() + line * length;
      std::copy_n(zeros.data<uint8_t>(), length, to);
      if (from.height.holds(y) && from.depth.holds(z))
        std::copy_n(x.data<uint8_t>() + ((sample * from.depth.in + z) * from.height.in + y) * own, own, to + before);
    }
  });
  return copy;
}

struct Packed {
  Place weights, starts;
  Place choice;  // a pointer to the kernels that they are for
};

// The weights can change with the store, so it is this step that proves whether the fast kernels are exact for them.
Packed pack(Lowering& lowering, const Int8Kernels& fast, Tensor conv, const Packing& packing,
            const std::shared_ptr<Patches>& patches) {
  Step& step = lowering.plan.add_step("pack_weights", conv.input(2));
  const Place levels = step.read(conv.input(2)), zero = step.read(conv.input(1));
  const std::vector<std::span<const Segment>> tables = patches->segment_lists();
  const Packed packed{step.produce(packing.groups() * packing.group_bytes()),
                      step.produce(tables.size() * packing.starts_per_table() * sizeof(int32_t)),
                      step.produce(sizeof(void*))};
  lowering.define(step, 1, [=, &fast, owner = patches](Worker) {
    const Int8Kernels& kernels = packing.fits_16_bits(levels.data()) ? fast : portable_int8_kernels();
    *packed.choice.data<const Int8Kernels*>() = &kernels;
    packing.pack(kernels, levels.data(), zero.data(), tables, packed.weights.data<int8_t>(),
                 packed.starts.data<int32_t>());
  });
  return packed;
}

// The channels whose weights stay in L1 while every pixel of a block passes over them. The widest tiles read their
// weights fastest, so they are only for layers where those fit.
int slab_width(const Packing& packing, const Int8Kernels& kernels, bool depthwise) {
  constexpr int64_t bytes_in_l1 = 20 << 10;
  const int64_t room = bytes_in_l1 / packing.channel_bytes();
  const int unit = depthwise || room >= 4 * kernels.lanes ? 4 * kernels.lanes : kernels.panel_width;
  const int64_t fit = std::max<int64_t>(room / unit, 1) * unit;
  return static_cast<int>(round_up(divide_up(packing.channels(), divide_up(packing.channels(), fit)), unit));
}

}  // namespace

void emit_int8_conv(Lowering& lowering, const Int8Kernels& fast, Tensor tensor) {
  Window window = Matrix(tensor).window;
  const Place bordered = gathered_run(window) > 0 ? add_border(lowering, tensor, window) : Place();
  const Packing packing(window);
  const bool depthwise = window.is_depthwise();

  const int slab = slab_width(packing, fast, depthwise);
  const int64_t group_slabs = divide_up(packing.channels(), slab), slabs = packing.groups() * group_slabs;
  const int workers = lowering.workers_for(window.multiply_adds() / (2 * fast.lanes) + tensor.size() / 2);
  // Where the weights outweigh the input, it is better that each core holds only its own share of them.
  const bool by_slab = !depthwise && slabs >= 4 * workers &&
                       tensor.input(2).size() > 2 * std::max(tensor.input(0).size(), tensor.size());
  // Patches are sized for floats, which are four times as large.
  const int64_t block_bytes = 2 * lowering.block_bytes();
  const auto together = static_cast<int>(block_bytes / sample_bytes(window) / 60 * 60);
  const auto patches = std::make_shared<Patches>(window, false, count_bands(window, by_slab ? 1 : workers, block_bytes),
                                                 std::max(together, 60));
  const Packed packed = pack(lowering, fast, tensor, packing, patches);

  Step& step = lowering.plan.add_step(depthwise ? "int8_depthwise" : "int8_conv", tensor);
  step.multiply_adds = window.multiply_adds();
  const Place x = bordered ? step.read(bordered) : step.read(tensor.input(0));
  for (const Place place : {packed.weights, packed.starts, packed.choice}) step.read(place);
  const EndingPlaces places(step);
  lowering.define(step, workers, [=, fours = packing.fours()](Worker worker) {
    const Int8Kernels& kernels = **packed.choice.data<const Int8Kernels*>();
    const Range my_slabs = by_slab ? worker.share(slabs) : Range{0, slabs};
    const Range my_units = by_slab ? Range{0, patches->units()} : worker.share(patches->units());
    patches->for_each_block(my_units, [&](int64_t input, int64_t output, const Patches::Block& block) {
      for (int64_t i = my_slabs.first; i < my_slabs.last; ++i) {
        const int64_t group = i / group_slabs, first = i % group_slabs * slab;
        ByteProduct product{
            x.data<uint8_t>() + input + (depthwise ? first : group * window.group_inputs()),
            packed.weights.data<int8_t>() + group * packing.group_bytes() + first * packing.channel_bytes(),
            packing.depth(),
            packed.starts.data<int32_t>() + block.first_table * packing.starts_per_table() +
                group * packing.padded_channels() + first,
            places.at(output, group * packing.channels() + first, std::min<int>(slab, packing.channels() - first)),
            fours.empty() ? nullptr : fours.data()};
        block.for_each_patch([&](const Patch& patch) {
          (depthwise ? kernels.depthwise : kernels.multiply)(product, patch);
          product.start += packing.starts_per_table();
        });
      }
    });
  });
}

}  // namespace tercel::cpu
