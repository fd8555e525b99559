// Steps for resize and its gradient, and for a ResizedLossPattern.

#include "core/cpu/classes.h"
#include "core/ops/resizing.h"

namespace tercel::cpu {
namespace {

// Along one axis, what each result sums: an output its inputs, or going backward an input its outputs.
class Mix {
 public:
  // `stride` is the floats from one source to the next.
  Mix(const ResizeAxis& axis, bool backward, int stride) : sources(backward ? axis.out : axis.in) {
    for (int result = 0; result < (backward ? axis.in : axis.out); ++result) {
      for (int source = backward ? axis.first_reader(result) : axis.source(result).low; source < sources; ++source) {
        if (backward ? axis.source(source).low > result : source > axis.source(result).high) break;
        const float weight = backward ? axis.source(source).weight(result) : axis.source(result).weight(source);
        if (weight != 0) terms_.push_back({source * stride, weight});
      }
      starts_.push_back(static_cast<int32_t>(terms_.size()));
    }
  }

  int results() const { return static_cast<int>(starts_.size()) - 1; }
  MixRow all(int channels) const { return {terms_.data(), starts_.data(), results(), channels}; }
  MixRow one(int result, int channels) const { return {terms_.data(), &starts_[result], 1, channels}; }

  const int sources;

 private:
  std::vector<Term> terms_;
  std::vector<int32_t> starts_{0};
};

// Down first, where a whole row is one pixel of many channels, and then across.
void emit_plain(Lowering& lowering, Tensor tensor) {
  const Resizing size = resizing_of(tensor);
  const bool backward = tensor.is("resize_grad");
  const Mix across(size.width, backward, size.channels);
  const int source_row = across.sources * size.channels, result_row = across.results() * size.channels;
  const Mix down(size.height, backward, source_row);
  Step& step = lowering.plan.add_step(tensor.op().name, tensor);
  const Place x = step.read(tensor.input(0)), y = step.write(tensor);
  const int workers = lowering.workers_for((tensor.size() + tensor.input(0).size()) / 2);
  const Place line = scratch_for(step, source_row * sizeof(float));
  lowering.define(step, workers, {size.batch, {x, y}}, [=, mix = lowering.kernels.mix_pixels](Worker worker) {
    const Range mine = worker.share(int64_t{size.batch} * down.results());
    for (int64_t row = mine.first; row < mine.last; ++row) {
      mix(worker.at(x) + row / down.results() * down.sources * source_row,
          down.one(static_cast<int>(row % down.results()), source_row), worker.at(line));
      mix(worker.at(line), across.all(size.channels), worker.at(y) + row * result_row);
    }
  });
}

// One worker's pass down the rows of a sample. It keeps two rows of the small logits, widened, with a plane for each
// class, and the same of their gradient.
class LossPass {
 public:
  struct Shared {
    const Kernels& kernels;
    Resizing size;
    Mix widen, narrow;
    int stride;

    int plane_floats() const { return size.channels * stride; }
    int scratch_floats() const { return 5 * plane_floats() + size.channels * kernels.lanes; }
  };

  LossPass(const Shared& shared, float* scratch) : shared_(shared), size_(shared.size), scratch_(scratch) {}

  // `losses` may be null, and so may `dy` and the gradient, `result`.
  void run(const float* logits, const float* labels, float* losses, const float* dy, float* result) {
    const int64_t width = size_.width.out, small_row = int64_t{size_.width.in} * size_.channels;
    std::fill_n(scratch_, shared_.scratch_floats(), 0.0F);
    int widened = 0, finished = 0;
    for (int y = 0; y < size_.height.out; ++y) {
      const auto [low, high, share] = size_.height.source(y);
      for (; dy && finished < low; ++finished) finish(finished, result + finished * small_row);
      for (widened = std::max(widened, low); widened <= high; ++widened) widen(widened, logits + widened * small_row);
      shared_.kernels.cross_entropy_row({size_.width.out, size_.channels, shared_.stride, planes(low), planes(high),
                                         share, labels + y * width, part(5), losses ? losses + y * width : nullptr,
                                         dy ? dy + y * width : nullptr, gradient(low), gradient(high)});
    }
    for (; dy && finished < size_.height.in; ++finished) finish(finished, result + finished * small_row);
  }

 private:
  float* part(int index) const { return scratch_ + int64_t{index} * shared_.plane_floats(); }
  float* planes(int row) const { return part(row % 2); }
  float* gradient(int row) const { return part(2 + row % 2); }
  float* pixels() const { return part(4); }

  template <class Visit>
  void for_each_value(float* planar, const Visit& visit) const {
    for (int k = 0; k < size_.channels; ++k) {
      for (int x = 0; x < size_.width.out; ++x) visit(planar[k * shared_.stride + x], pixels()[x * size_.channels + k]);
    }
  }

  void widen(int row, const float* logits) const {
    shared_.kernels.mix_pixels(logits, shared_.widen.all(size_.channels), pixels());
    for_each_value(planes(row), [](float& planar, float packed) { planar = packed; });
  }

  void finish(int row, float* result) const {
    for_each_value(gradient(row), [](float planar, float& packed) { packed = planar; });
    shared_.kernels.mix_pixels(pixels(), shared_.narrow.all(size_.channels), result);
    std::fill_n(gradient(row), shared_.plane_floats(), 0.0F);
  }

  const Shared& shared_;
  Resizing size_;
  float* scratch_;
};

// The gradient's pass gives the losses for next to nothing, unless it has to wait for them. It might wait for any
// loss, by way of that one's own gradient.
Tensor loss_to_write_too(const Plan& plan, Tensor gradient, const ResizedLossPattern& match) {
  const auto is_loss = [](Tensor tensor) { return tensor.is("softmax_cross_entropy"); };
  const std::vector<Tensor>& readers = plan.uses().readers(match.resize);
  const auto loss = std::ranges::find_if(readers, is_loss);
  if (readers.size() != 2 || loss == readers.end() || !loss->input(1).same_as(match.labels) ||
      loss->id() > gradient.id())
    return {};
  const std::vector<bool> awaited = plan.graph().needed_by({match.dy});
  const bool waits =
      std::ranges::any_of(plan.graph().tensors(), [&](Tensor each) { return is_loss(each) && awaited[each.id()]; });
  return waits ? Tensor() : *loss;
}

void emit_loss(Lowering& lowering, Tensor tensor, const ResizedLossPattern& match) {
  const Resizing size = resizing_of(match.resize);
  const int lanes = lowering.kernels.lanes;
  const LossPass::Shared shared{lowering.kernels, size, Mix(size.width, false, size.channels),
                                Mix(size.width, true, size.channels),
                                static_cast<int>(divide_up(size.width.out, lanes) * lanes)};
  Step& step = lowering.plan.add_step(match.dy ? "resized_loss_grad" : "resized_loss", tensor);
  const Place logits = step.read(match.resize.input(0)), labels = step.read(match.labels), dy = step.read(match.dy);
  const Place losses = step.write(match.dy ? loss_to_write_too(lowering.plan, tensor, match) : tensor);
  const Place result = step.write(match.dy ? tensor : Tensor());
  const int workers = std::min(lowering.workers_for(match.resize.size()), size.batch);
  const Place scratch = scratch_for(step, shared.scratch_floats() * sizeof(float));
  const int64_t small = match.resize.input(0).size() / size.batch, large = match.labels.size() / size.batch;
  lowering.define(step, workers, {size.batch, {logits, labels, losses, dy, result}}, [=](Worker worker) {
    const Range mine = worker.share(size.batch);
    for (int64_t i = mine.first; i < mine.last; ++i) {
      const auto sample = [&](Place place, int64_t size) { return place ? worker.at(place) + i * size : nullptr; };
      LossPass(shared, worker.at(scratch))
          .run(sample(logits, small), sample(labels, large), sample(losses, large), sample(dy, large),
               sample(result, small));
    }
  });
}

}  // namespace

bool emit_resize(Lowering& lowering, Tensor tensor) {
  if (const auto loss = lowering.fuse ? match_resized_loss(tensor, lowering.plan.uses()) : std::nullopt) {
    emit_loss(lowering, tensor, *loss);
    return true;
  }
  if (lowering.fuse && is_resized_arg_max(tensor, lowering.plan.uses())) {
    emit_resized_classes(lowering, tensor);
    return true;
  }
  if (!tensor.is("resize") && !tensor.is("resize_grad")) return false;
  emit_plain(lowering, tensor);
  return true;
}

}  // namespace tercel::cpu
