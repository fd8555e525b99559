#pragma once

#include <map>
#include <set>

#include "core/graph/evaluate.h"
#include "core/passes/uses.h"

// A float network as the quantiser sees it: which convolutions can run in int8, and which tensors are then bytes.

namespace tercel::int8 {

using Floats = std::vector<float>;

// How one tensor comes about: activation(source [* gate] * scale + shift + residual * residual_scale).
struct Chain {
  enum class Source : uint8_t {
    conv,    // in int8
    bytes,   // a tensor that is stored as such
    pixels,  // the image, which is bytes already
    floats,  // the tensor itself, computed as it was
    moved,   // the tensor itself, which is a max pool or a concatenation of bytes
  };

  Source kind = Source::floats;
  Tensor source, gate, residual;
  Floats scale, shift, residual_scale;
  Activation activation = Activation::none;
};

// What is kept of each tensor, by its id.
struct Storage {
  std::map<int, Chain> chains;  // of every tensor that is bytes or that ends an int8 convolution
  std::set<int> bytes;
  std::set<int> mixed;  // the bytes whose channels a convolution adds up
};

class Network {
 public:
  // It works on a copy that is in inference mode for good, and has a store of its own.
  explicit Network(const Graph& graph);

  const Graph& graph() const { return graph_; }
  const Uses& uses() const { return uses_; }
  // Of a fixed tensor that a changing one reads.
  std::span<const float> value(Tensor fixed) const;

  // Those that can run in int8.
  const std::set<int>& convolutions() const { return convolutions_; }
  // With only `chosen` of them in int8. The bytes are always among those that all of them would need.
  Storage storage(const std::set<int>& chosen) const;

 private:
  Chain parse(Tensor end, std::vector<Tensor>& inner) const;
  bool peel_factor(Chain& chain) const;
  bool peel_residual(Chain& chain) const;
  bool leads_to_convolution(Tensor tensor) const;
  std::vector<bool> computed_from(const std::set<int>& chosen) const;

  Graph graph_;
  Uses uses_;
  Values values_;
  std::set<int> convolutions_;
};

// The same graph with these outputs alone, each named by its id.
Graph with_outputs(const Graph& graph, const std::set<int>& ids);
// A copy that has a store of its own, with only its variables.
Graph detached(const Graph& graph);

}  // namespace tercel::int8
