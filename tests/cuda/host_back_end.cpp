#include "tests/cuda/host_back_end.h"

#include <cstring>
#include <limits>
#include <utility>

#include "core/cuda/dependencies.h"
#include "core/cuda/lowering.h"
#include "tests/cuda/host_library.h"

namespace tercel::cuda {
namespace {

// Exactly as large as asked, unlike `Memory`.
std::vector<Pack<4>> poisoned(size_t bytes) {
  const auto nan = [](int) { return std::numeric_limits<float>::quiet_NaN(); };
  return {(bytes + sizeof(Pack<4>) - 1) / sizeof(Pack<4>), Pack<4>::generate(nan)};
}

// Backwards, since no body may count on an order.
struct Loop {
  template <class Work>
  void for_each(int count, const Work& work) const {
    for (int i = count - 1; i >= 0; --i) work(i);
  }
};

template <MapBody Body>
void run(const Body& body) {
  Loop().for_each(body.count, body);
}

template <class Body>
void run(const Sum<Body>& sum) {
  const SumLayout& layout = sum.layout;
  Loop().for_each(layout.groups * layout.columns, [&](int i) {
    const auto terms = sum.body.column(i / layout.columns, i % layout.columns);
    // In runs, as on the GPU, or a long sum would lose more to rounding than the tests allow.
    typename Body::Total total{}, run{};
    Loop().for_each(layout.rows, [&](int row) {
      run = run + terms(row);
      if (row % SumLayout::threads == 0) total = total + std::exchange(run, {});
    });
    sum.body.finish(i / layout.columns, i % layout.columns, total);
  });
}

template <TileBody Body>
void run(const Body& body) {
  Loop().for_each(body.blocks, [&](int block) { body(Loop(), block, poisoned(body.shared_bytes()).data()->lanes); });
}

class Host final : public Machine {
 public:
  Host(bool tf32, bool has_libraries) : tf32_(tf32), has_libraries_(has_libraries) {}

  // So small that blocks take several tiles each.
  MachineTraits traits() const override { return {1, 2 * most_shared_bytes, tf32_}; }
  void launch(const Kernel& kernel) override {
    std::visit([](const auto& body) { run(body); }, kernel);
  }
  std::optional<LibraryCall> find_call(const ConvProblem& problem) override {
    return has_libraries_ ? std::optional(plain_call(problem)) : std::nullopt;
  }

 private:
  bool tf32_, has_libraries_;
};

class HostExecutable final : public Executable {
 public:
  HostExecutable(const Graph& graph, const CompileOptions& options, bool in_arena, bool has_libraries = false)
      : host_(options.tf32, has_libraries), lowering_(graph, options.fuse, host_), plan_(lowering_.plan) {
    std::byte* arena = in_arena ? allocate(plan_.arena_bytes()) : nullptr;
    for (Buffer& buffer : plan_.buffers()) {
      if (buffer.is_variable()) {
        buffer.data = static_cast<std::byte*>(graph.store()->get(buffer.leaf.name()).view().data);
      } else {
        buffer.data = arena ? arena + buffer.offset : allocate(buffer.bytes);
      }
      if (buffer.leaf.is("constant"))
        std::ranges::copy(buffer.leaf.attributes().reals("values"), Place{&buffer}.data());
    }
    for (Table& table : lowering_.tables) table.buffer.data = reinterpret_cast<std::byte*>(table.values.data());
    for (const Tensor input : graph.inputs()) {
      inputs_.push_back(view(input));
      std::memset(inputs_.back().data, 0, input.type().bytes());
    }
    for (const auto& [name, output] : graph.outputs()) outputs_.push_back(view(output));
  }

  const View& input(size_t index) override { return inputs_[index]; }
  const View& output(size_t index) override { return outputs_[index]; }
  std::string target() const override { return "host"; }
  size_t arena_bytes() const override { return plan_.arena_bytes(); }

  // Asks for the last step first.
  void run() override {
    std::vector<Footprint> work;
    for (const Step* step : plan_.order()) work.push_back(footprint_of(*step));
    const std::vector<std::vector<int>> dependencies = find_dependencies(work);
    std::vector<bool> done(work.size());
    const std::function<void(int)> finish = [&](int index) {
      if (done[index]) return;
      done[index] = true;
      for (const int earlier : dependencies[index]) finish(earlier);
      lowering_.launch(*plan_.order()[index]);
    };
    Loop().for_each(static_cast<int>(work.size()), finish);
  }

  std::vector<StepTime> run_timed() override {
    std::vector<StepTime> steps;
    for (const Step* step : plan_.order()) steps.push_back({step->kernel, describe(*step)});
    return steps;
  }

  Trace run_traced() override {
    Trace trace;
    for (const Step* step : plan_.order()) {
      lowering_.launch(*step);
      for (const Tensor result : step->results) {
        if (!result.is_variable()) trace[result.id()] = Array(view(result));
      }
    }
    return trace;
  }

 private:
  View view(Tensor tensor) { return {tensor.type(), plan_.place(tensor).data()}; }
  std::byte* allocate(size_t bytes) {
    return reinterpret_cast<std::byte*>(memory_.emplace_back(poisoned(bytes)).data());
  }

  Host host_;
  Lowering lowering_;
  Plan& plan_;
  std::vector<std::vector<Pack<4>>> memory_;
  std::vector<View> inputs_, outputs_;
};

}  // namespace

std::unique_ptr<Executable> run_in_separate_buffers(const Graph& graph, const CompileOptions& options) {
  return std::make_unique<HostExecutable>(graph, options, false);
}

std::unique_ptr<Executable> run_out_of_order(const Graph& graph, const CompileOptions& options) {
  return std::make_unique<HostExecutable>(graph, options, true);
}

std::unique_ptr<Executable> run_with_libraries(const Graph& graph, const CompileOptions& options) {
  return std::make_unique<HostExecutable>(graph, options, true, true);
}

}  // namespace tercel::cuda
