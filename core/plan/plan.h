#pragma once

#include <deque>
#include <functional>

#include "core/passes/uses.h"

// From a legalised graph to an ordered list of steps over one arena. A back end says how each value is computed;
// everything else is decided here, the same for every device.

namespace tercel {

class Plan;
struct FormulaGroup;

struct Buffer {
  size_t bytes = 0;
  Tensor leaf;                // the input, variable or constant that it holds, if any
  size_t offset = 0;          // in the arena; variables live outside it
  std::byte* data = nullptr;  // set by the back end, once it has the memory

  // If not zero, each worker has this many bytes of its own instead, at `offset` in its local arena.
  size_t local_bytes = 0;
  size_t worker_stride = 0;  // set by the back end

  bool is_variable() const { return leaf && leaf.is_variable(); }
};

// Where a value lives. Kernels keep places and ask for the pointer as they run.
struct Place {
  Buffer* buffer = nullptr;
  size_t offset = 0;
  bool partial = false;  // a view of less than the whole buffer

  explicit operator bool() const { return buffer != nullptr; }
  template <class T = float>
  T* data() const {
    return buffer ? reinterpret_cast<T*>(buffer->data + offset) : nullptr;
  }
};

enum class Phase : uint8_t {
  prepare,  // reads only fixed values, so it runs when the store has changed: folded constants, packed weights
  main,
  update,  // may write a variable in place, so it follows every other reader
  copy,    // assigns the variables that could not be written in place
};

// One kernel call. Asking it for a place is what records the read or the write.
class Step {
 public:
  // An empty tensor gives an empty place.
  Place read(Tensor value);
  Place read(Place place);
  Place write(Tensor value);
  Place write(Place place);
  // Memory for a later step to read, which is no tensor of the graph.
  Place produce(size_t bytes);
  // Memory for this step alone.
  Place scratch(size_t bytes) { return produce(bytes); }
  // Lets the first write share the memory of `place` if nothing reads that later.
  void may_overwrite(Place place) { overwrites = place; }

  int id = 0;  // counts steps as they were added
  std::string kernel;
  Tensor tensor;  // what it is for
  int64_t multiply_adds = 0;
  Phase phase = Phase::main;
  std::vector<Place> reads, writes;
  std::vector<Tensor> results;  // the tensors among the writes
  Place overwrites;
  // It takes turns with the step before, so what either has outside the local arena must last through both.
  bool follows_on = false;
  // It does so even within a tile, so the same goes for the local arena.
  bool interleaved = false;

 private:
  friend class Plan;
  Plan* plan_ = nullptr;
};

class Plan {
 public:
  // Memory rests for `memory_rest` steps before it is reused, for a back end whose steps overlap.
  explicit Plan(const Graph& graph, int memory_rest = 0);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  // Works back from the results. `emit` is called for each tensor that some step reads and none writes yet, and adds
  // the steps that write it, fusing whatever leads up to it; for an element-wise op it may return false, which
  // leaves that op to `emit_formulas`. Then the steps are ordered, `arrange` may reorder them, and the arena is
  // laid out.
  void build(bool fuse, const std::function<bool(Tensor)>& emit,
             const std::function<void(const FormulaGroup&)>& emit_formulas, const std::function<void()>& arrange = {});
  Step& add_step(std::string kernel, Tensor tensor);
  void reorder(std::vector<Step*> order) { order_ = std::move(order); }

  const Graph& graph() const { return graph_; }
  const Uses& uses() const { return uses_; }
  Place place(Tensor tensor);

  // After `build`.
  const std::vector<Step*>& order() const { return order_; }
  std::deque<Buffer>& buffers() { return buffers_; }
  size_t arena_bytes() const { return arena_bytes_; }
  size_t local_bytes() const { return local_bytes_; }

 private:
  friend class Step;
  Place allocate(size_t bytes, Tensor leaf = {});
  void demand(Tensor tensor);
  void emit_groups(const std::vector<FormulaGroup>& groups,
                   const std::function<void(const FormulaGroup&)>& emit_formulas);
  void order_steps();

  Graph graph_;
  Uses uses_;
  int memory_rest_;
  std::deque<Buffer> buffers_;
  std::deque<Step> steps_;
  std::vector<Step*> order_;
  std::vector<Place> places_;  // these three by tensor id
  std::vector<bool> demanded_;
  std::vector<bool> written_;
  size_t arena_bytes_ = 0, local_bytes_ = 0;
};

// The tensor whose memory holds this one: itself, unless it is a reshape or an unbroken slice.
Tensor storage_of(Tensor tensor);

// "block1.first.weight [32, 25, 25, 32]": the nearest variable names the layer.
std::string describe(const Step& step);

}  // namespace tercel
