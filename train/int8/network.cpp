#include "train/int8/network.h"

#include <ranges>

#include "core/ops/ops.h"
#include "core/passes/integers.h"
#include "core/passes/passes.h"
#include "core/passes/rewrite.h"

namespace tercel::int8 {
namespace {

// The other composite ops need the shapes, which must stay open.
Graph for_inference(const Graph& graph) {
  const Uses uses(graph);
  return detached(rewrite(graph, [&](Tensor old, Rewriter& now) {
    // Ahead of the pool, a ReLU costs nothing, and leaves the bytes only the positive values to cover.
    if (old.is("relu") && old.input(0).is("max_pool") && uses.used_once(old.input(0)))
      return make("max_pool", {relu(now(old.input(0).input(0)))}, old.input(0).attributes());
    const bool has_modes = old.is("batch_norm") || old.is("dropout") || old.is("if_training");
    return has_modes ? old.op().lower(now.copy(old), Mode::inference) : Tensor();
  }));
}

// A head of a few outputs would fill no tile, and takes little time or room. Shared weights would be stored once a use.
bool suits_int8(Tensor tensor, const Uses& uses) {
  if (!tensor.is("conv") || uses.fixed(tensor) || !uses.fixed(tensor.input(1)) || !uses.used_once(tensor.input(1)))
    return false;
  constexpr int64_t most_products = (int64_t{1} << 31) / (255 * 127);
  const int64_t groups = tensor.attributes().integer("groups"), outputs = tensor.dim(-1) / groups;
  const int64_t inputs = tensor.input(1).dim(-1);
  if (tensor.input(1).size() / tensor.dim(-1) > most_products) return false;
  return groups == 1 ? outputs >= 8 : (inputs == 1 && outputs == 1) || (inputs % 8 == 0 && outputs >= 8);
}

bool is_arithmetic(Tensor tensor) {
  return tensor.is("add") || tensor.is("subtract") || tensor.is("multiply") || tensor.is("divide");
}

}  // namespace

Graph with_outputs(const Graph& graph, const std::set<int>& ids) {
  std::vector<NamedTensor> outputs;
  Graph copy = rewrite(graph, [&](Tensor old, Rewriter& now) {
    return ids.contains(old.id()) ? outputs.emplace_back(std::to_string(old.id()), now.copy(old)).tensor : Tensor();
  });
  copy.take_outputs();
  for (const auto& [name, tensor] : outputs) copy.output(name, tensor);
  return clone(copy);
}

Graph detached(const Graph& graph) {
  const Graph source = clone(graph);
  Graph copy;
  for (const Tensor tensor : source.tensors()) {
    if (tensor.is_variable()) copy.store()->set(tensor.name(), source.store()->get(tensor.name()));
    std::vector<Tensor> inputs;
    for (const Tensor input : tensor.inputs()) inputs.push_back(copy.tensors()[input.id()]);
    copy.add(tensor.op(), inputs, tensor.attributes());
  }
  for (const auto& [name, tensor] : source.outputs()) copy.output(name, copy.tensors()[tensor.id()]);
  return copy;
}

Network::Network(const Graph& graph) : graph_(for_inference(graph)), uses_(graph_) {
  std::set<int> folded;
  for (const Tensor tensor : graph_.tensors()) {
    if (suits_int8(tensor, uses_)) convolutions_.insert(tensor.id());
    for (const Tensor input : tensor.inputs()) {
      if (!uses_.fixed(tensor) && uses_.fixed(input) && !input.is_variable()) folded.insert(input.id());
    }
  }
  values_ = evaluate(lower(bind_shapes(with_outputs(graph_, folded), 1), Mode::inference), {}, DType::f32);
}

std::span<const float> Network::value(Tensor fixed) const {
  return (fixed.is_variable() ? graph_.store()->get(fixed.name()) : values_.at(std::to_string(fixed.id()))).as();
}

// Steps over arithmetic with a fixed number, or one for each channel.
bool Network::peel_factor(Chain& chain) const {
  const Tensor op = chain.source;
  if (!is_arithmetic(op)) return false;
  const int side = uses_.fixed(op.input(0)) && (op.is("add") || op.is("multiply")) ? 1 : 0;
  const Tensor value = op.input(side), by = op.input(1 - side);
  if (!uses_.fixed(by) || value.shape() != op.shape() || (by.size() != 1 && !is_per_channel(by, op))) return false;
  const std::span<const float> factors = this->value(by);
  for (size_t c = 0; c < chain.scale.size(); ++c) {
    const float factor = factors[c % factors.size()];
    if (op.is("multiply")) chain.scale[c] *= factor;
    if (op.is("divide")) chain.scale[c] /= factor;
    if (op.is("add")) chain.shift[c] += chain.scale[c] * factor;
    if (op.is("subtract")) chain.shift[c] -= chain.scale[c] * factor;
  }
  chain.source = value;
  return true;
}

bool Network::leads_to_convolution(Tensor tensor) const {
  Chain chain{.source = tensor};
  while (uses_.used_once(chain.source)) {
    if (!peel_factor(chain)) return convolutions_.contains(chain.source.id());
  }
  return false;
}

// Of two convolutions, the later takes the earlier as its residual.
bool Network::peel_residual(Chain& chain) const {
  const Tensor op = chain.source;
  const auto is_branch = [&](Tensor input) { return !uses_.fixed(input) && input.shape() == op.shape(); };
  if (chain.residual || !op.is("add") || !std::ranges::all_of(op.inputs(), is_branch)) return false;
  int side = op.input(1).id() > op.input(0).id() ? 1 : 0;
  if (!leads_to_convolution(op.input(side))) side = 1 - side;
  chain.source = op.input(side);
  chain.residual = op.input(1 - side);
  chain.residual_scale = chain.scale;
  return true;
}

// `inner` gets the tensors that the chain passes through.
Chain Network::parse(Tensor end, std::vector<Tensor>& inner) const {
  Chain chain{.source = end, .scale = Floats(end.dim(-1), 1), .shift = Floats(end.dim(-1))};
  const auto is_own = [&] { return chain.source.same_as(end) || uses_.used_once(chain.source); };
  chain.activation = activation_of(end);
  if (chain.activation != Activation::none) chain.source = end.input(0);
  for (Tensor op = chain.source; is_own() && (peel_factor(chain) || peel_residual(chain)); op = chain.source)
    inner.push_back(op);
  const Tensor last = chain.source;
  if (is_own() && convolutions_.contains(last.id())) {
    chain.kind = Chain::Source::conv;
    inner.push_back(last);
  }
  for (int side = 0; side < 2 && is_own() && last.is("multiply") && !chain.gate; ++side) {
    const Tensor value = last.input(side), gate = last.input(1 - side);
    if (value.shape() != last.shape() || gate.shape() == last.shape() || !is_gate(gate, last)) continue;
    chain.source = value;
    chain.gate = gate;
    inner.push_back(last);
  }
  return chain;
}

// By id: whether a tensor follows from int8 convolutions by ops that can work on bytes.
std::vector<bool> Network::computed_from(const std::set<int>& chosen) const {
  std::vector<bool> follows(graph_.tensors().size());
  for (const Tensor tensor : graph_.tensors()) {
    const bool moves = tensor.is("max_pool") || joins_channels(tensor);
    const auto allows = [&](Tensor input) {
      return follows[input.id()] || (!moves && (uses_.fixed(input) || input.shape() != tensor.shape()));
    };
    const bool works_on_bytes = moves || is_arithmetic(tensor) || activation_of(tensor) != Activation::none;
    follows[tensor.id()] = chosen.contains(tensor.id()) ||
                           (works_on_bytes && !uses_.fixed(tensor) && std::ranges::all_of(tensor.inputs(), allows));
  }
  return follows;
}

Storage Network::storage(const std::set<int>& chosen) const {
  using enum Chain::Source;
  const std::vector<bool> follows = computed_from(chosen);
  std::vector<bool> is_inner(follows.size());
  Storage storage;
  for (const Tensor end : graph_.tensors() | std::views::reverse) {
    if (is_inner[end.id()] || end.rank() < 2 || end.type().dtype != DType::f32 || uses_.fixed(end)) continue;
    std::vector<Tensor> inner, reads;
    Chain chain = parse(end, inner);
    const bool wanted = storage.bytes.contains(end.id()), is_bare = chain.source.same_as(end);
    const bool is_linear = chain.activation == Activation::none && !chain.residual && !chain.gate;
    if (chain.kind == conv) {
      chain.kind = chosen.contains(chain.source.id()) ? conv : floats;
      if (chain.kind == conv) reads = {chain.source.input(0)};
    } else if (wanted && is_linear && chain.source.is("from_pixels")) {
      chain.kind = pixels;
    } else if (wanted && follows[end.id()] && is_bare && (end.is("max_pool") || end.is("concat"))) {
      chain.kind = moved;
      reads = end.inputs();
    } else if (wanted && follows[end.id()] && !is_bare) {
      chain.kind = bytes;
      reads = {chain.source};
    } else {
      inner.clear();
    }
    const bool mixes = chain.kind == conv ? chain.source.input(1).dim(-1) > 1 || reads[0].dim(-1) == 1
                                          : chain.kind == moved && storage.mixed.contains(end.id());
    for (const Tensor read : reads) {
      storage.bytes.insert(read.id());
      if (mixes) storage.mixed.insert(read.id());
    }
    if (chain.residual && !reads.empty()) storage.bytes.insert(chain.residual.id());
    for (const Tensor tensor : inner) is_inner[tensor.id()] = true;
    if (wanted || chain.kind == conv) storage.chains.emplace(end.id(), std::move(chain));
  }
  return storage;
}

}  // namespace tercel::int8
