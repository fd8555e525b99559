#include "train/int8/quantiser.h"

#include <cmath>

#include "core/base/error.h"
#include "core/ops/levels.h"
#include "core/ops/ops.h"
#include "core/passes/integers.h"
#include "core/passes/rewrite.h"
#include "train/int8/filters.h"

namespace tercel::int8 {
namespace {

Floats times(Floats a, const Floats& b) {
  std::ranges::transform(a, b, a.begin(), std::multiplies());
  return a;
}

Floats plus(Floats a, const Floats& b) {
  std::ranges::transform(a, b, a.begin(), std::plus());
  return a;
}

Floats inverse(Floats a) {
  for (float& value : a) value = 1 / value;
  return a;
}

// "backbone.3.weight" gives "backbone.3".
std::string layer_name(Tensor conv) {
  Tensor weight = conv.input(1);
  while (!weight.inputs().empty()) weight = weight.input(0);
  const std::string name = weight.is_variable() ? weight.name() : "layer";
  return name.ends_with(".weight") ? name.substr(0, name.rfind('.')) : name;
}

// Writes each chain in the form that `use_integers` looks for.
class Writer {
 public:
  Writer(const Network& network, const std::map<int, Statistics>& statistics, Storage storage, bool for_training)
      : network_(network), statistics_(statistics), storage_(std::move(storage)), for_training_(for_training) {}

  // Gives the tensor's value in floats, for the readers that need that.
  Tensor write(Tensor old, Rewriter& now) {
    graph_ = now.graph();
    if (sums_pixels(old) && stored_.contains(old.input(0).id()) && !has_offset(old.input(0))) {
      const Stored& x = stored(old.input(0));
      return make("sum", {x.levels}, old.attributes()) * x.step;
    }
    const auto found = storage_.chains.find(old.id());
    if (found == storage_.chains.end()) return {};
    const Chain& chain = found->second;
    name_ = chain.kind == Chain::Source::conv ? layer_name(chain.source) : "tensor" + std::to_string(old.id());
    name_ += names_.insert(name_).second ? ".int8." : fmt::format(".int8_{}.", old.id());
    if (!storage_.bytes.contains(old.id())) return compute(chain, nullptr, now);
    Stored& result = stored_[old.id()] = store(old, chain, now);
    result.step = state("step", result.grid.step);
    return has_offset(old) ? now.copy(old) : result.levels * result.step;
  }

 private:
  struct Stored {
    Grid grid;
    Tensor levels, step;
  };

  const Stored& stored(Tensor old) const { return stored_.at(old.id()); }
  bool has_offset(Tensor old) const {
    return std::ranges::any_of(stored(old).grid.offset, [](float offset) { return offset != 0; });
  }

  // The store outlives this graph, and may hold the name from an earlier one.
  Tensor variable(const char* role, const Array& value, bool is_trained) {
    graph_.store()->set(name_ + role, value);
    return is_trained ? graph_.parameter(name_ + role, value) : graph_.state(name_ + role, value);
  }
  Tensor state(const char* role, const Floats& values) {
    return variable(role, Array({std::ssize(values)}, values), false);
  }

  Stored store(Tensor old, const Chain& chain, Rewriter& now) {
    if (chain.kind == Chain::Source::moved) return move(old);
    if (chain.kind == Chain::Source::pixels) {
      if (const std::optional<Stored> pixels = take_pixels(chain, now)) return *pixels;
    }
    const Grid grid = grid_for(old);
    const bool in_integers = chain.kind == Chain::Source::conv || chain.kind == Chain::Source::bytes;
    const Tensor scaled = in_integers ? compute(chain, &grid, now) : now.copy(old) * state("scale", inverse(grid.step));
    return {grid, byte_levels(scaled, state("zero", grid.zero))};
  }

  Grid grid_for(Tensor old) const {
    // What loses every max pool need not be told apart.
    const std::vector<Tensor>& readers = network_.uses().readers(old);
    const bool only_pooled = network_.uses().used_once(old) && !readers.empty() && readers[0].is("max_pool") &&
                             statistics_.contains(readers[0].id());
    return fit_grid(statistics_.at(only_pooled ? readers[0].id() : old.id()),
                    {storage_.mixed.contains(old.id()), element_count(old.shape(), 1, old.rank() - 1) == 1});
  }

  Stored move(Tensor old) {
    Stored moved;
    std::vector<Tensor> parts;
    for (const Tensor input : old.inputs()) {
      const Stored& part = stored(input);
      parts.push_back(part.levels);
      for (const auto row : {&Grid::step, &Grid::zero, &Grid::offset}) (moved.grid.*row).append_range(part.grid.*row);
    }
    moved.levels = graph_.add(old.op(), parts, old.attributes());
    return moved;
  }

  // The image's own bytes serve as levels if one of them is within half a level of the value that padding has.
  static std::optional<Stored> take_pixels(const Chain& chain, Rewriter& now) {
    const Attributes& pixels = chain.source.attributes();
    Grid grid;
    std::vector<double> shifts;
    for (size_t c = 0; c < chain.scale.size(); ++c) {
      const double step = pixels.reals("scale")[c] * chain.scale[c];
      const double offset = pixels.reals("offset")[c] * chain.scale[c] + chain.shift[c],
                   zero = std::rint(-offset / step);
      if (!(zero >= 0 && zero <= 255)) return std::nullopt;
      grid.step.push_back(static_cast<float>(step));
      grid.zero.push_back(static_cast<float>(zero));
      grid.offset.push_back(static_cast<float>(offset + zero * step));
      shifts.push_back(0 - zero);
    }
    return Stored{grid, from_pixels(now(chain.source.input(0)), {1}, shifts)};
  }

  // The chain's source, as sum * scale + shift.
  struct Sum {
    Tensor sum;
    Floats scale, shift;
  };

  // The shift corrects the bias: it gives back what rounding the weights takes from the output's mean.
  Sum convolve(Tensor conv) {
    const Window window = open_window_of(conv);
    const Stored& x = stored(conv.input(0));
    const Floats& means = statistics_.at(conv.input(0).id()).mean;
    const std::span<const float> weights = network_.value(conv.input(1));
    const size_t size = weights.size() / window.out_channels, inputs = window.group_inputs();
    Array levels(conv.input(1).type());
    Sum result;
    Floats filter(size), mean_levels(size);
    for (int out = 0; out < window.out_channels; ++out) {
      const std::span<float> rounded = levels.as().subspan(out * size, size);
      double shift = 0;
      for (size_t k = 0, first = out / window.group_outputs() * inputs, in = 0; k < size;
           ++k, in = in + 1 < inputs ? in + 1 : 0) {
        const size_t c = first + in;
        filter[k] = weights[out * size + k] * x.grid.step[c];
        mean_levels[k] = (means[c] - x.grid.offset[c]) / x.grid.step[c];
        shift += weights[out * size + k] * means[c];
      }
      const float step = round_filter(filter, window, for_training_ ? 0.9F : 1, rounded);
      for (size_t k = 0; k < size; ++k) {
        shift -= rounded[k] * step * mean_levels[k];
        const float remainder = for_training_ ? std::clamp(filter[k] / step - rounded[k], -0.49F, 0.49F) : 0;
        rounded[k] = (rounded[k] + remainder) * weight_level;
      }
      result.scale.push_back(step);
      result.shift.push_back(static_cast<float>(shift));
    }
    result.sum = make("conv", {x.levels, weight_levels(variable("weight", levels, true))}, conv.attributes());
    return result;
  }

  // In floats, or in the steps of `grid`.
  Tensor compute(const Chain& chain, const Grid* grid, Rewriter& now) {
    // The ends of a grid often do a ReLU's work, and then everything can be in steps from the start.
    const auto is_within = [&](float most) {
      return std::ranges::max(grid->zero) == 0 && std::ranges::max(grid->step) * 255 <= most;
    };
    const bool in_steps = grid && (chain.activation == Activation::none ||
                                   (chain.activation == Activation::relu && is_within(INFINITY)) ||
                                   (chain.activation == Activation::relu6 && is_within(6.0001F)));
    const Floats unit = in_steps ? inverse(grid->step) : Floats(chain.scale.size(), 1);
    const auto read = [&](Tensor old) {
      return Sum{stored(old).levels, stored(old).grid.step, stored(old).grid.offset};
    };

    const Sum source = chain.kind == Chain::Source::conv ? convolve(chain.source) : read(chain.source);
    const Tensor multiplier = state("multiplier", times(times(source.scale, chain.scale), unit));
    Floats bias = plus(times(source.shift, chain.scale), chain.shift);
    if (chain.residual) bias = plus(bias, times(read(chain.residual).shift, chain.residual_scale));
    Tensor y = source.sum * (chain.gate ? now(chain.gate) * multiplier : multiplier) +
               variable("bias", Array({std::ssize(bias)}, times(bias, unit)), chain.kind == Chain::Source::conv);
    if (chain.residual) {
      const Sum residual = read(chain.residual);
      y = y + residual.sum * state("residual", times(times(residual.scale, chain.residual_scale), unit));
    }
    if (in_steps || chain.activation == Activation::none) return y;
    y = chain.activation == Activation::relu    ? relu(y)
        : chain.activation == Activation::relu6 ? relu6(y)
                                                : hard_swish(y);
    return grid ? y * state("scale", inverse(grid->step)) : y;
  }

  const Network& network_;
  const std::map<int, Statistics>& statistics_;
  Storage storage_;
  bool for_training_;
  Graph graph_;
  std::map<int, Stored> stored_;
  std::set<std::string> names_;
  std::string name_;  // of the variables of the chain at hand
};

Network checked_network(const Graph& graph) {
  if (is_int8(graph)) throw InputError("the model is int8 already");
  Network network(graph);
  if (network.convolutions().empty()) throw InputError("the model has no layer that can run in int8");
  return network;
}

}  // namespace

void expect_layers(const Graph& graph) { checked_network(graph); }

std::vector<std::string> counterparts(const Graph& graph, const std::set<std::string>& names) {
  std::vector<std::string> patterns;
  for (const Tensor parameter : graph.parameters()) {
    const std::string &name = parameter.name(), layer = name.substr(0, name.rfind(".int8"));
    if (!names.contains(layer) && !names.contains(layer + ".weight")) continue;
    std::string& pattern = patterns.emplace_back();
    for (const char letter : name) pattern += {'\\', letter};
  }
  return patterns;
}

Quantiser::Quantiser(const Graph& graph, const Samples& samples)
    : network_(checked_network(graph)), statistics_(calibrate(network_, samples)) {}

std::string Quantiser::name_of(int layer) const { return layer_name(network_.graph().tensors().at(layer)); }

Graph Quantiser::quantise(const std::set<int>& chosen, bool for_training) const {
  Writer writer(network_, statistics_, network_.storage(chosen), for_training);
  return detached(rewrite(network_.graph(), [&](Tensor old, Rewriter& now) { return writer.write(old, now); }));
}

}  // namespace tercel::int8
