// Steps for conv and conv_input_grad, which share one kernel.

#include <memory>

#include "core/cpu/depthwise.h"
#include "core/cpu/patches.h"
#include "core/cpu/separable.h"
#include "core/cpu/winograd.h"

namespace tercel::cpu {
namespace {

int samples_together(const Window& window, int64_t bytes) {
  const int64_t fit = bytes / sample_bytes(window);
  // Six fill a tile even in a corner.
  return static_cast<int>(fit >= 4 ? std::max<int64_t>(fit / 6 * 6, 6) : fit);
}

// Where a sample has many more pixels than the convolution has outputs, it is less work to gate the weights.
std::optional<GatePattern> gate_for_weights(const Lowering& lowering, Tensor conv) {
  const Matrix matrix(conv);
  const bool suits = lowering.fuse && window_of(conv).out_pixels() >= 2 * matrix.channels() &&
                     !matrix.is_narrow(lowering) && !matrix.is_paired(matrix.kernels(lowering));
  return suits ? match_gate(conv, lowering.plan.uses()) : std::nullopt;
}

// Adds a step that gives each sample its own copy of the packed weights.
Place gate_weights(const Lowering& lowering, Tensor conv, Place packed, Tensor gates) {
  const Matrix matrix(conv);
  const Kernels& kernels = matrix.kernels(lowering);
  const int depth = matrix.depth();
  const int64_t panels = divide_up(matrix.channels(), kernels.panel_width), total = conv.dim(0) * panels;
  const int64_t panel_size = int64_t{depth} * kernels.panel_width;
  Step& step = lowering.plan.add_step("gate_weights", conv.input(0));
  const Place weights = step.read(packed), factors = step.read(gates);
  const Place gated = step.produce(total * panel_size * sizeof(float));
  lowering.define(step, lowering.workers_for(total * panel_size / 2), [=, &kernels](Worker worker) {
    const Range mine = worker.share(total);
    for (int64_t i = mine.first; i < mine.last; ++i) {
      kernels.gate_panel(weights.data() + i % panels * panel_size, factors.data() + i / panels * depth, depth,
                         gated.data() + i * panel_size);
    }
  });
  return gated;
}

// Of a 1x1 convolution, with each sample as one column of pixels, which can be cut anywhere.
Window in_columns(Tensor conv) {
  const Window window = window_of(conv);
  return {window.batch, window.in_channels, window.out_channels, 1, {}, {window.in_pixels(), window.in_pixels()}};
}

// The channels of all groups, in runs whose weights stay in cache while every patch of a block passes over them.
class Slabs {
 public:
  struct Slab {
    int64_t group, weights;
    int first, channels;
  };

  Slabs(const Matrix& matrix, const Kernels& kernels, bool packed) {
    const int width = matrix.slab_width(kernels.panel_width), channels = matrix.channels();
    const int64_t group_size = matrix.depth() * (packed ? round_up(channels, kernels.panel_width) : channels);
    for (int64_t group = 0; group < matrix.groups(); ++group) {
      for (int first = 0; first < channels; first += list_.back().channels) {
        // A last vector of channels is better done with those before it.
        const int count = channels - first <= width + kernels.lanes ? channels - first : width;
        list_.push_back({group, group * group_size + int64_t{first} * matrix.depth(), first, count});
      }
    }
    weights_ = matrix.groups() * group_size;
  }

  int64_t size() const { return std::ssize(list_); }
  const Slab& operator[](int64_t index) const { return list_[index]; }
  int64_t weights() const { return weights_; }

 private:
  std::vector<Slab> list_;
  int64_t weights_;
};

// Where the weights outweigh the input, it is better that each core holds only its own share of them, if the shares are
// about equal or the pixels too few to share.
bool is_better_by_slab(Tensor conv, int64_t slabs, int workers) {
  const int64_t weights = conv.input(1).size(), pixels = conv.size() / conv.dim(-1);
  const bool divides = 8 * round_up(slabs, workers) <= 9 * slabs || (slabs >= workers && pixels < int64_t{6} * workers);
  return !window_of(conv).is_depthwise() && divides && weights > conv.input(0).size() && weights > conv.size() / 2;
}

void emit_direct(Lowering& lowering, Tensor tensor, const ConvPattern& match) {
  const Matrix matrix(match.conv);
  const Kernels& kernels = matrix.kernels(lowering);
  const bool narrow = matrix.is_narrow(lowering);
  const std::optional<GatePattern> gate = gate_for_weights(lowering, match.conv);
  const Window window = gate ? in_columns(match.conv) : matrix.window;
  Place packed = narrow ? Place() : pack_weights(lowering, match.conv);
  if (gate) packed = gate_weights(lowering, match.conv, packed, gate->gates);

  Step& step = lowering.plan.add_step(matrix.kernel_name(match.conv), tensor);
  const Place weights = narrow ? step.read(match.conv.input(1)) : step.read(packed);
  const ConvPlaces places(step, match, gate ? gate->x : Tensor());

  const Slabs slabs(matrix, kernels, !narrow);
  const bool fixed = lowering.plan.uses().fixed(match.conv.input(1));
  // A float that is stored, or a weight that comes from memory, takes as long as several multiply-adds.
  const int64_t moved = std::max(tensor.size(), fixed ? 2 * slabs.weights() : 0);
  const int workers = lowering.workers_for(std::max(step.multiply_adds, 4 * moved) / kernels.lanes);
  const bool by_slab = is_better_by_slab(match.conv, slabs.size(), workers);
  const auto patches = std::make_shared<Patches>(window, matrix.backward,
                                                 count_bands(window, by_slab ? 1 : workers, lowering.block_bytes()),
                                                 gate ? 1 : samples_together(window, lowering.block_bytes()));
  const auto kernel = narrow ? kernels.dot : window.is_depthwise() ? kernels.depthwise : matrix.multiply(kernels);
  const bool fetches_weights = fixed && slabs.size() > 1;
  const bool weights_stay = slabs.weights() * 4 <= lowering.cache_bytes - lowering.block_bytes();

  constexpr int pixels_worth_a_call = 96;
  const Slices slices = places.slices(by_slab ? 0 : window.batch, divide_up(pixels_worth_a_call, window.out_pixels()));
  lowering.define(step, workers, slices, [=, gated = gate.has_value()](Worker worker) {
    const Range my_slabs = by_slab ? worker.share(slabs.size()) : Range{0, slabs.size()};
    const Range my_units = by_slab ? Range{0, patches->units()} : worker.share(patches->units());
    // The pixels that a strided gradient skips hold the right value already.
    const bool only_adds =
        worker.at(places.residual) == worker.at(places.y) && !places.bias && places.activation == Activation::none;
    bool fetching = fetches_weights && (worker.begins || !weights_stay);
    patches->for_each_block(my_units, [&](int64_t input, int64_t output, const Patches::Block& block) {
      const int64_t sample = gated ? input / window.in_pixels() / window.in_channels : 0;
      const float* own_weights = weights.data() + sample * slabs.weights();
      for (int64_t i = my_slabs.first; i < my_slabs.last; ++i) {
        const Slabs::Slab &slab = slabs[i], &next = slabs[i + 1 < my_slabs.last ? i + 1 : my_slabs.first];
        Product product = places.ending(worker, output, slab.group * matrix.channels() + slab.first, slab.channels);
        product.input =
            worker.at(places.x) + input + (window.is_depthwise() ? slab.first : slab.group * matrix.inputs());
        product.weights = own_weights + slab.weights;
        product.depth = matrix.depth();
        Upcoming upcoming;
        upcoming.add(own_weights + next.weights, int64_t{next.channels} * product.depth);
        if (fetching) product.ahead = upcoming.ahead();
        block.for_each_patch([&](const Patch& patch) {
          if (patch.segment_count > 0 || !only_adds) kernel(product, patch);
        });
      }
      fetching = fetching && !weights_stay;
    });
  });
}

}  // namespace

bool emit_conv(Lowering& lowering, Tensor tensor) {
  const std::optional<ConvPattern> match = match_conv(tensor, lowering.plan.uses(), lowering.fuse);
  if (!match) return false;
  if (emit_separable(lowering, tensor)) return true;
  if (winograd_wins(lowering, match->conv)) {
    emit_winograd(lowering, tensor, *match);
  } else if (is_depthwise_by_squares(match->conv)) {
    emit_depthwise(lowering, tensor, *match);
  } else {
    emit_direct(lowering, tensor, *match);
  }
  return true;
}

}  // namespace tercel::cpu
