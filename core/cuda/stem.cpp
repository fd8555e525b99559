// Steps for a StemPattern. One that these kernels do not fit runs as a convolution and a pool.

#include "core/cuda/lowering.h"
#include "core/plan/patterns.h"

namespace tercel::cuda {
namespace {

bool is_padded(const WindowAxis& axis) { return axis.pad > 0 || !axis.holds(axis.source(axis.out - 1, axis.size - 1)); }

// The tiles of the ResNetStem for so many channels, if the stem is one.
template <class Body, int channels>
std::optional<StemTiles> as_resnet_stem(const StemTiles& tiles) {
  StemTiles fixed = tiles;
  ResNetStem<Body, channels>::fix_sizes(fixed);
  const bool same = fixed.conv == tiles.conv && fixed.pool == tiles.pool && !tiles.pool_is_padded;
  return same ? std::optional(fixed) : std::nullopt;
}

template <class Body>
Kernel specialise(const Body& body) {
  if (as_resnet_stem<Body, 1>(body.tiles)) return ResNetStem<Body, 1>{body};
  if (as_resnet_stem<Body, 3>(body.tiles)) return ResNetStem<Body, 3>{body};
  return body;
}

// For any other stem, the shape of tile that covers the image with the fewest.
template <class Body>
std::optional<StemTiles> choose_tiles(const StemPattern& match) {
  StemTiles tiles{window_of(match.conv), window_of(match.pool)};
  tiles.pool_is_padded = is_padded(tiles.pool.height) || is_padded(tiles.pool.width);
  // Larger filters, such as AlexNet's, would leave shared memory for tiles so small that most warps had no pixels.
  constexpr int largest_filter = 256;
  if (tiles.conv.out_channels % 4 != 0 || tiles.filter_size() > largest_filter) return std::nullopt;
  if (const auto fixed = as_resnet_stem<Body, 1>(tiles)) return fixed;
  if (const auto fixed = as_resnet_stem<Body, 3>(tiles)) return fixed;
  std::optional<StemTiles> best;
  for (tiles.height = 1; tiles.height <= tiles.pool.height.out; ++tiles.height) {
    for (tiles.width = 1; tiles.width <= tiles.pool.width.out; ++tiles.width) {
      if (tiles.conv_rows() * tiles.conv_columns() > StemTiles::max_conv_pixels) break;
      if (Body{.tiles = tiles}.shared_bytes() > most_shared_bytes) break;
      if (!best || tiles.count() < best->count()) best = tiles;
    }
  }
  return best;
}

// Blocks stay for many tiles. There are as many as a GPU holds at once, or a few less if that shares the tiles evenly.
template <class Body>
int count_blocks(const Lowering& lowering, const StemTiles& tiles) {
  constexpr int reserved_bytes = 1 << 10;
  const MachineTraits traits = lowering.machine.traits();
  const int fit = traits.shared_bytes / (Body{.tiles = tiles}.shared_bytes() + reserved_bytes);
  const int per_slab = divide_up(traits.multiprocessors * std::clamp(fit, 1, Body::resident_blocks), tiles.slabs());
  return divide_up(tiles.count(), divide_up(tiles.count(), per_slab)) * tiles.slabs();
}

auto read_image(Lowering& lowering, Step& step, Tensor image, const StemTiles& tiles) {
  const bool as_bytes = image.is("from_pixels");
  const Place bytes = step.read(as_bytes ? image.input(0) : Tensor());
  const Place factors = as_bytes ? pixel_factors(lowering, image) : Place();
  const Place floats = step.read(as_bytes ? Tensor() : image);
  return [=] {
    StemTiles bound = tiles;
    bound.bytes = bytes.data<uint8_t>();
    bound.factors = factors.data();
    bound.floats = floats.data();
    return bound;
  };
}

template <class Body>
bool emit_forward(Lowering& lowering, const StemPattern& match, const PoolPattern& results) {
  const std::optional<StemTiles> tiles = choose_tiles<Body>(match);
  if (!tiles || !lowering.starts_a_pack(match.bias)) return false;
  Step& step = lowering.plan.add_step("stem", results.values ? results.values : results.taps);
  step.multiply_adds = tiles->conv.multiply_adds();
  const auto image = read_image(lowering, step, match.image, *tiles);
  const Place weights = step.read(match.conv.input(1)), bias = step.read(match.bias);
  const Place values = step.write(results.values), taps = step.write(results.taps);
  lowering.define_kernel(step, [=, blocks = count_blocks<Body>(lowering, *tiles)] {
    return specialise(Body{blocks, image(), weights.data(), bias.data(), values.data(), taps.data<uint8_t>()});
  });
  return true;
}

bool emit_backward(Lowering& lowering, const StemPattern& match) {
  const std::optional<StemTiles> tiles = choose_tiles<StemWeightGradBody>(match);
  if (!tiles || !lowering.starts_a_pack(match.pool.input(0))) return false;
  Step& step = lowering.plan.add_step("stem_weight_grad", match.conv);
  step.multiply_adds = match.pool.input(0).size() * tiles->filter_size();
  const auto image = read_image(lowering, step, match.image, *tiles);
  const Place dy = step.read(match.pool.input(0)), taps = step.read(match.pool.input(1));
  const int blocks = count_blocks<StemWeightGradBody>(lowering, *tiles);
  const Spread parts{1, blocks / tiles->slabs(), static_cast<int>(match.conv.size())};
  const Place partial = step.produce(parts.repeat * match.conv.type().bytes());
  lowering.define_kernel(step, [=] {
    return specialise(StemWeightGradBody{blocks, image(), dy.data(), taps.data<uint8_t>(), partial.data()});
  });

  Step& merge = lowering.plan.add_step("merge", match.conv);
  define_row_sum(lowering, merge, merge.read(partial), parts, match.conv);
  return true;
}

}  // namespace

bool emit_stem(Lowering& lowering, Tensor tensor) {
  if (!lowering.fuse) return false;
  const Uses& uses = lowering.plan.uses();
  if (const auto backward = match_stem_weight_grad(tensor, uses)) return emit_backward(lowering, *backward);
  const std::optional<PoolPattern> pool = match_pool(tensor, uses);
  if (!pool) return false;
  const std::optional<StemPattern> forward = match_stem(*pool, uses);
  if (!forward) return false;
  const bool tf32 = lowering.machine.traits().tf32 && forward->image.is("from_pixels");
  return (tf32 ? emit_forward<StemBody<true>> : emit_forward<StemBody<false>>)(lowering, *forward, *pool);
}

}  // namespace tercel::cuda
