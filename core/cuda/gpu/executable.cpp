// A program on a GPU: one block of memory, and one CUDA graph for each bank of inputs.

#include "core/base/error.h"
#include "core/base/module.h"
#include "core/cuda/back_end.h"
#include "core/cuda/dependencies.h"
#include "core/cuda/gpu/gpu.h"
#include "core/cuda/gpu/inputs.h"

namespace tercel::cuda {
namespace {

DeviceMemory allocate_block(const MemoryLayout& layout, int64_t batch) {
  if (DeviceMemory block = try_allocate(layout.bytes()); block && try_allocate(MemoryLayout::spare_bytes)) return block;
  size_t free = 0, total = 0;
  TERCEL_CHECK(cudaMemGetInfo(&free, &total));
  throw layout.shortage(batch, free);
}

class GpuExecutable final : public Executable {
 public:
  GpuExecutable(const Graph& graph, const CompileOptions& options)
      : gpu_(options.tf32),
        lowering_(graph, options.fuse, gpu_),
        plan_(lowering_.plan),
        store_(*graph.store()),
        layout_(lowering_),
        block_(allocate_block(layout_, options.batch)),
        inputs_(plan_, layout_.bind(block_.get())) {
    for (const Step* step : plan_.order()) (step->phase == Phase::prepare ? preparation_ : steps_).push_back(step);
    upload_constants();
    pin_outputs();
    for (int bank = 0; bank < InputBanks::banks; ++bank) graphs_[bank] = capture_run(bank);
  }

  ~GpuExecutable() override {
    try {
      if (seen_version_ == store_.version()) store_.synchronise();
      gpu_.wait();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // The GPU has failed, which an earlier call reported; the store keeps the last values that reached it.
    }
  }

  const View& input(size_t index) override { return inputs_.edit(index); }
  void send_inputs() override { inputs_.send(); }
  void run() override { run_graph(graphs_[inputs_.current()]); }
  // It waits for that output alone. A loss is ready before the gradients, so the next run is queued in good time.
  const View& output(size_t index) override {
    TERCEL_CHECK(cudaEventSynchronize(outputs_[index].arrived.get()));
    return outputs_[index].host;
  }
  std::string target() const override { return gpu_.name(); }
  size_t arena_bytes() const override { return plan_.arena_bytes(); }

  // One step after another, so the times add up to more than a run, whose branches overlap.
  std::vector<StepTime> run_timed() override {
    std::vector<Event> clock(steps_.size() + 1);
    for (Event& event : clock) event = make_event(cudaEventDefault);
    inputs_.bind(inputs_.current());
    const CapturedGraph graph = capture(gpu_.stream(), [&] {
      for (size_t i = 0; i < clock.size(); ++i) {
        record_in_graph(clock[i], gpu_.stream());
        if (i < steps_.size()) lowering_.launch(*steps_[i]);
      }
    });
    run_graph(graph);
    std::vector<StepTime> times;
    for (size_t i = 0; i < steps_.size(); ++i) {
      const Step& step = *steps_[i];
      times.push_back({step.kernel, describe(step), seconds_between(clock[i], clock[i + 1]), step.multiply_adds});
    }
    return times;
  }

  Trace run_traced() override {
    Trace trace;
    inputs_.bind(inputs_.current());
    run_with([&] {
      for (const Step* step : plan_.order()) {
        lowering_.launch(*step);
        for (const Tensor result : step->results) {
          if (result.is_variable()) continue;
          const Array& value = trace[result.id()] = Array(result.type());
          gpu_.copy(value.view().data, plan_.place(result).data(), result.type().bytes());
        }
      }
    });
    gpu_.wait();
    return trace;
  }

 private:
  struct Output {
    Place place;
    View host;
    Event arrived = make_event();
  };

  void upload_constants() {
    for (const Table& table : lowering_.tables) gpu_.copy(table.buffer.data, table.values.data(), table.buffer.bytes);
    for (const Buffer& buffer : plan_.buffers()) {
      if (!buffer.leaf.is("constant")) continue;
      const std::vector<double>& values = buffer.leaf.attributes().reals("values");
      gpu_.copy(buffer.data, std::vector<float>(values.begin(), values.end()).data(), buffer.bytes);
    }
  }

  void pin_outputs() {
    Offsets sizes, offsets;
    for (const NamedTensor& output : plan_.graph().outputs()) sizes.add(output.tensor.type().bytes());
    pinned_outputs_ = allocate_pinned(sizes.total());
    for (const auto& [name, output] : plan_.graph().outputs())
      outputs_.push_back(
          {plan_.place(output), {output.type(), pinned_outputs_.get() + offsets.add(output.type().bytes())}});
  }

  // The steps, then a copy to the host for each output.
  CapturedGraph capture_run(int bank) {
    inputs_.bind(bank);
    std::vector<Footprint> work(steps_.size());
    std::ranges::transform(steps_, work.begin(), [](const Step* step) { return footprint_of(*step); });
    for (const Output& output : outputs_)
      work.push_back({.reads = {{output.place.data<std::byte>(), output.host.type.bytes()}}});
    return capture_branches(gpu_.stream(), find_dependencies(work), [&](size_t i) {
      if (i < steps_.size()) return lowering_.launch(*steps_[i]);
      const Output& output = outputs_[i - steps_.size()];
      gpu_.copy(output.host.data, output.place.data(), output.host.type.bytes());
      record_in_graph(output.arrived, gpu_.stream());
    });
  }

  void run_graph(const CapturedGraph& graph) {
    run_with([&] { TERCEL_CHECK(cudaGraphLaunch(graph.get(), gpu_.stream())); });
  }

  // Variables stay on the GPU from run to run, and travel only when someone else has written or reads the store.
  void run_with(const std::function<void()>& enqueue) {
    if (seen_version_ != store_.version()) {
      for (const Buffer& buffer : plan_.buffers()) {
        if (buffer.is_variable()) gpu_.copy(buffer.data, store_.get(buffer.leaf.name()).view().data, buffer.bytes);
      }
      for (const Step* step : preparation_) lowering_.launch(*step);
    }
    inputs_.read_on(gpu_.stream(), enqueue);
    if (!plan_.graph().assignments().empty()) store_.changed(&download_);
    seen_version_ = store_.version();
  }

  void download() {
    for (const auto& [variable, value] : plan_.graph().assignments())
      gpu_.copy(store_.get(variable.name()).view().data, plan_.place(variable).data(), variable.type().bytes());
    gpu_.wait();
  }

  Gpu gpu_;
  Lowering lowering_;
  Plan& plan_;
  Store& store_;
  MemoryLayout layout_;
  DeviceMemory block_;
  InputBanks inputs_;
  std::vector<const Step*> preparation_, steps_;
  PinnedMemory pinned_outputs_;
  std::vector<Output> outputs_;
  std::array<CapturedGraph, InputBanks::banks> graphs_;
  const std::function<void()> download_ = [this] { download(); };
  uint64_t seen_version_ = 0;
};

std::unique_ptr<Executable> make_executable(const Graph& graph, const CompileOptions& options) {
  return std::make_unique<GpuExecutable>(graph, options);
}

}  // namespace

TERCEL_MODULE(BackEnd){expect_gpu, make_executable};

}  // namespace tercel::cuda
