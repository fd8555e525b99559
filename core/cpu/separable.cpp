// Steps for a SeparablePattern. A band of rows at a time, each panel of channels is expanded into a ring of lines and
// convolved from there, and the band is then projected. The expanded map, the largest of the block, is never stored.

#include "core/cpu/separable.h"

#include <memory>

#include "core/cpu/lines.h"
#include "core/cpu/matrix.h"

namespace tercel::cpu {
namespace {

constexpr int64_t float_bytes = sizeof(float);

// How the work is cut up. None of it changes the order of a sum.
struct Cuts {
  Cuts(const Lowering& lowering, const SeparablePattern& match)
      : window(window_of(match.depthwise.conv)),
        kernels(lowering.kernels_for(window.out_channels)),
        source(match.expansion ? match.expansion->conv.input(0) : match.depthwise.conv.input(0)),
        depth(match.expansion ? static_cast<int>(source.dim(-1)) : 0),
        panels(divide_up(window.out_channels, kernels.panel_width)),
        band(choose_band()),
        ring(window, band, kernels.panel_width, static_cast<int>(source.dim(-1))),
        multiply_adds(window.multiply_adds() + depth * match.depthwise.conv.input(0).size()),
        workers(lowering.workers_for(multiply_adds / kernels.lanes)),
        by_panel(is_better_by_panel()) {}

  // What a worker keeps in cache for each panel that it has in hand.
  int64_t panel_bytes() const { return float_bytes * (ring.floats() + int64_t{depth} * kernels.panel_width); }
  int64_t band_pixels() const { return int64_t{band} * window.width.out; }

  Window window;
  const Kernels& kernels;
  Tensor source;
  int depth;  // of the expansion, if there is one
  int64_t panels;
  int band;
  LineRing ring;
  int64_t multiply_adds;
  int workers;
  bool by_panel;  // or by row

 private:
  int choose_band() const {
    constexpr int pixels_worth_a_call = 128;
    const int64_t rows = divide_up(pixels_worth_a_call, int64_t{window.width.in} * window.height.stride);
    return static_cast<int>(divide_up(window.height.out, divide_up(window.height.out, rows)));
  }

  // Workers that share by row both expand the rows where they meet. By panel, they must fetch each other's results.
  bool is_better_by_panel() const {
    constexpr double fetching = 1.1;
    const WindowAxis& height = window.height;
    const auto largest_share = [&](int64_t total, int64_t extra) {
      return static_cast<double>(divide_up(total, workers) + extra) / static_cast<double>(total);
    };
    const int overlap = depth == 0 ? 0 : (height.size - 1) * height.dilation / height.stride / (workers == 2 ? 2 : 1);
    return window.batch < workers &&
           fetching * largest_share(panels, 0) < largest_share(int64_t{window.batch} * height.out, overlap);
  }
};

// A 1x1 convolution of whole pixels.
struct Pointwise {
  Pointwise(const Lowering& lowering, Tensor conv)
      : matrix(conv),
        multiply(matrix.multiply(matrix.kernels(lowering))),
        weights(pack_weights(lowering, conv)),
        segment{0, 0, matrix.depth()} {}

  void run(Product product, int first_channel, const Pixel* pixels, int count) const {
    product.weights = weights.data() + int64_t{first_channel} * matrix.depth();
    product.depth = matrix.depth();
    multiply(product, {&segment, 1, pixels, count});
  }

  Matrix matrix;
  decltype(Kernels::multiply) multiply;
  Place weights;
  Segment segment;
};

std::optional<Pointwise> pointwise_for(const Lowering& lowering, const std::optional<ConvPattern>& match) {
  return match.transform([&](const ConvPattern& found) { return Pointwise(lowering, found.conv); });
}

// A bias and an activation that end a convolution inside the block.
struct Ending {
  Ending() = default;
  Ending(Step& step, const ConvPattern& match) : bias(step.read(match.bias)), activation(match.activation) {}

  Product product(const float* input, int first, int channels, float* output, Lookahead* ahead = nullptr) const {
    return {.input = input,
            .channels = channels,
            .output = output,
            .bias = bias ? bias.data() + first : nullptr,
            .activation = activation,
            .ahead = ahead};
  }

  Place bias;
  Activation activation = Activation::none;
};

class Block {
 public:
  Block(Lowering& lowering, Step& step, const SeparablePattern& match, const Cuts& cuts)
      : cuts_(cuts),
        channels_(cuts.window.out_channels),
        group_(match.projection ? cuts.panels
                                : std::clamp<int64_t>(lowering.cache_bytes / 2 / cuts.panel_bytes(), 1, cuts.panels)),
        places_(step, match.projection.value_or(match.depthwise), cuts.source),
        expansion_(pointwise_for(lowering, match.expansion)),
        projection_(pointwise_for(lowering, match.projection)),
        taps_(step.read(pack_weights(lowering, match.depthwise.conv))),
        mixing_(step, match.depthwise),
        rings_(scratch_for(step, float_bytes * group_ * cuts.ring.floats())) {
    step.multiply_adds = cuts.multiply_adds;
    if (match.sum) totals_ = step.produce(float_bytes * cuts.window.batch * cuts.window.height.out * padded_channels());
    if (expansion_ && match.expansion) {
      step.read(expansion_->weights);
      expanding_ = Ending(step, *match.expansion);
    }
    if (!projection_) return;
    step.read(projection_->weights);
    step.multiply_adds += projection_->matrix.window.multiply_adds();
    mixed_ = scratch_for(step, float_bytes * cuts.band_pixels() * channels_);
    for (int i = 0; i < cuts.band_pixels(); ++i) band_pixels_.push_back({i * channels_, i * result_channels()});
  }

  Slices slices() const { return places_.slices(cuts_.by_panel ? 0 : cuts_.window.batch, 1); }
  // Of each row of the depthwise convolution: [sample][row][padded_channels].
  Place totals() const { return totals_; }
  int64_t padded_channels() const { return cuts_.panels * cuts_.kernels.panel_width; }

  void run(Worker worker) const {
    const int64_t height = cuts_.window.height.out, all_rows = cuts_.window.batch * height;
    const Range panels = cuts_.by_panel ? worker.share(cuts_.panels) : Range{0, cuts_.panels};
    const Range rows = cuts_.by_panel ? Range{0, all_rows} : worker.share(all_rows);
    const int64_t groups = divide_up(panels.size(), group_);
    for (int64_t i = 0; i < std::min(group_, panels.size()); ++i) cuts_.ring.clear_padding(ring(worker, i));
    for (int64_t sample = rows.first / height; sample * height < rows.last; ++sample) {
      const Range own{std::max<int64_t>(rows.first - sample * height, 0),
                      std::min(rows.last - sample * height, height)};
      for (int64_t i = 0; i < groups; ++i) {
        const Range group = share_of(panels.size(), i, groups);
        run_down(worker, sample, own, {panels.first + group.first, panels.first + group.last});
      }
    }
  }

 private:
  float* ring(Worker worker, int64_t index) const { return worker.at(rings_) + index * cuts_.ring.floats(); }
  int result_channels() const { return projection_ ? projection_->matrix.channels() : channels_; }

  void run_down(Worker worker, int64_t sample, Range rows, Range panels) const {
    const Window& window = cuts_.window;
    const int width = cuts_.kernels.panel_width;
    const int64_t source_row = window.width.in * cuts_.source.dim(-1);
    const int64_t result_row = int64_t{window.width.out} * result_channels();
    const float* source = worker.at(places_.x) + sample * window.height.in * source_row;
    int64_t filled = 0;
    for (int64_t top = rows.first; top < rows.last; top += cuts_.band) {
      const Range band{top, std::min(top + cuts_.band, rows.last)}, read = cuts_.ring.rows_read_by(band);
      const Range fresh{std::max(filled, read.first), read.last};
      const int64_t row = sample * window.height.out + top;
      filled = read.last;

      Upcoming upcoming;
      if (expansion_ && top == rows.first)
        upcoming.add(expansion_->weights.data() + panels.first * width * cuts_.depth,
                     panels.size() * width * cuts_.depth);
      upcoming.add(source + filled * source_row, source_row * cuts_.band * window.height.stride);
      if (projection_) upcoming.add(worker.at(places_.y) + row * result_row, band.size() * result_row);

      float* mixed = projection_ ? worker.at(mixed_) : worker.at(places_.y) + row * result_row;
      DepthwiseLines job = cuts_.ring.job(band);
      job.totals_stride = padded_channels();
      for (int64_t panel = panels.first; panel < panels.last; ++panel) {
        const int first = static_cast<int>(panel) * width, channels = std::min(width, channels_ - first);
        float* lines = ring(worker, panel - panels.first);
        if (fresh.size() > 0) fill(source, cuts_.ring.filling(fresh), first, channels, lines, upcoming.ahead());
        Product product = mixing_.product(lines, first, channels, mixed + first);
        product.weights = taps_.data() + int64_t{first} * window.taps();
        if (totals_) job.totals = totals_.data() + row * job.totals_stride + first;
        if (!projection_)
          job.next = panel + 1 < panels.last ? width : band.size() * result_row - (panel - panels.first) * width;
        cuts_.kernels.depthwise_lines(product, job);
      }
      if (!projection_) continue;
      Product product = places_.ending(worker, row * result_row, 0, result_channels());
      product.input = mixed;
      product.ahead = upcoming.ahead();
      projection_->run(product, 0, band_pixels_.data(), static_cast<int>(band.size()) * window.width.out);
    }
  }

  void fill(const float* source, LineRing::Filling filling, int first, int channels, float* lines,
            Lookahead* ahead) const {
    source += filling.source;
    if (!expansion_) return cuts_.kernels.copy_panel(source + first, filling.pixels, filling.count, lines);
    expansion_->run(expanding_.product(source, first, channels, lines, ahead), first, filling.pixels, filling.count);
  }

  Cuts cuts_;
  int channels_;
  int64_t group_;  // the most panels that go down the rows together
  ConvPlaces places_;
  std::optional<Pointwise> expansion_, projection_;
  Place taps_;
  Ending mixing_, expanding_;
  Place rings_, mixed_, totals_;
  std::vector<Pixel> band_pixels_;
};

// A projection needs every channel of its band, and so every panel in hand at once.
bool can_project(const Lowering& lowering, const Cuts& cuts, Tensor conv) {
  const int64_t bytes = cuts.panels * cuts.panel_bytes() +
                        float_bytes * (conv.input(1).size() + cuts.band_pixels() * cuts.window.out_channels);
  return !cuts.by_panel && bytes <= lowering.cache_bytes && !Matrix(conv).is_narrow(lowering);
}

void emit_sum_of_rows(Lowering& lowering, Tensor sum, const Block& block) {
  Step& step = lowering.plan.add_step("merge", sum);
  const Place totals = step.read(block.totals()), y = step.write(sum);
  const int64_t samples = sum.dim(0), rows = sum.input(0).dim(1), channels = sum.dim(-1);
  lowering.define(step, 1, [=, stride = block.padded_channels()](Worker) {
    std::fill_n(y.data(), samples * channels, 0.0F);
    for (int64_t row = 0; row < samples * rows; ++row) {
      const float* from = totals.data() + row * stride;
      float* to = y.data() + row / rows * channels;
#pragma omp simd
      for (int64_t c = 0; c < channels; ++c) to[c] += from[c];
    }
  });
}

}  // namespace

bool emit_separable(Lowering& lowering, Tensor tensor) {
  const auto match = lowering.fuse ? match_separable(tensor, lowering.plan.uses()) : std::nullopt;
  if (!match || !LineRing::suits(window_of(match->depthwise.conv))) return false;
  const Cuts cuts(lowering, *match);
  if (match->projection && !can_project(lowering, cuts, match->projection->conv)) return false;
  const std::string name =
      std::string(match->expansion ? "conv+" : "") + "depthwise" + (match->projection ? "+conv" : "");
  Step& step = lowering.plan.add_step(name, match->sum ? match->mixed : tensor);
  const auto block = std::make_shared<Block>(lowering, step, *match, cuts);
  lowering.define(step, cuts.workers, block->slices(), [block](Worker worker) { block->run(worker); });
  if (match->sum) emit_sum_of_rows(lowering, tensor, *block);
  return true;
}

}  // namespace tercel::cpu
