#include "core/cpu/executable.h"

#include "core/base/threads.h"
#include "core/cpu/chains.h"
#include "core/cpu/int8/steps.h"
#include "core/cpu/isa.h"
#include "core/cpu/lowering.h"
#include "core/cpu/task_list.h"
#include "core/passes/passes.h"

namespace tercel::cpu {
namespace {

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(const Graph& graph, const CompileOptions& options, int64_t cache_bytes)
      : plan_(graph), store_(*graph.store()), isa_(find_isa(options.isa)) {
    const int threads = options.threads > 0 ? options.threads : available_threads();
    Lowering lowering{plan_, *isa_.floats, threads, options.fuse, cache_bytes, tasks_};
    const auto emit = [&](Tensor tensor) {
      if (emit_int8(lowering, *isa_.int8, tensor)) return true;
      const auto emitters = {emit_stem,    emit_conv, emit_weight_grad,   emit_pool, emit_normalise,
                             emit_resize,  emit_copy, emit_response_norm, emit_sum,  emit_pixels,
                             emit_uniform, emit_body, emit_reference};
      return std::ranges::any_of(emitters, [&](auto emitter) { return emitter(lowering, tensor); });
    };
    plan_.build(
        options.fuse, emit, [&](const FormulaGroup& group) { emit_formulas(lowering, group); },
        [&] { chains_ = form_chains(plan_, tasks_, threads, cache_bytes); });
    for (const Chain& chain : chains_) {
      (is_preparation(chain) ? preparation_ : main_).add(chain.workers, [this, &chain](int worker) {
        chain.run(worker, tasks_, worker == 0 ? step_seconds_ : nullptr);
      });
    }
    place_buffers(std::max(preparation_.team(), main_.team()));
    for (const Tensor input : graph.inputs()) inputs_.push_back({input.type(), plan_.place(input).data()});
    for (const auto& [name, output] : graph.outputs()) outputs_.push_back({output.type(), plan_.place(output).data()});
  }

  const View& input(size_t index) override { return inputs_[index]; }
  const View& output(size_t index) override { return outputs_[index]; }
  std::string target() const override { return isa_.name; }
  size_t arena_bytes() const override { return arena_bytes_; }
  void run() override { run(nullptr, nullptr); }

  // A chain's time is divided between its steps as its first worker's was.
  std::vector<StepTime> run_timed() override {
    std::vector<double> clock(main_.size() + 1), seconds(tasks_.size());
    run(clock.data(), seconds.data());
    std::vector<StepTime> times;
    for (size_t i = 0; i < main_.size(); ++i) {
      const Chain& chain = chains_[preparation_.size() + i];
      double total = 1e-12;
      for (const Step* step : chain.steps) total += seconds[step->id];
      for (const Step* step : chain.steps) {
        times.push_back({step->kernel, (step->follows_on ? "+ " : "") + describe(*step),
                         (clock[i + 1] - clock[i]) * seconds[step->id] / total, step->multiply_adds});
      }
    }
    return times;
  }

 private:
  static bool is_preparation(const Chain& chain) { return chain.steps[0]->phase == Phase::prepare; }

  void place_buffers(int workers) {
    const size_t stride = plan_.local_bytes() + Memory::slack;
    arena_bytes_ = plan_.arena_bytes() + workers * stride;
    arena_ = Memory(arena_bytes_);
    for (Buffer& buffer : plan_.buffers()) {
      buffer.data = buffer.is_variable() ? static_cast<std::byte*>(store_.get(buffer.leaf.name()).view().data)
                                         : arena_.data() + buffer.offset;
      if (buffer.local_bytes > 0) {
        buffer.data += plan_.arena_bytes();
        buffer.worker_stride = stride;
      }
      if (buffer.leaf.is("constant"))
        std::ranges::copy(buffer.leaf.attributes().reals("values"), Place{&buffer}.data());
    }
  }

  void run(double* clock, double* step_seconds) {
    step_seconds_ = step_seconds;
    store_.synchronise();
    if (prepared_version_ != store_.version()) preparation_.run();
    main_.run(clock);
    if (!plan_.graph().assignments().empty()) store_.changed();
    prepared_version_ = store_.version();
  }

  TaskList preparation_, main_;
  Plan plan_;
  Store& store_;
  Isa isa_;
  std::vector<Task> tasks_;  // by step id
  std::vector<Chain> chains_;
  Memory arena_;
  size_t arena_bytes_ = 0;

  std::vector<View> inputs_, outputs_;

  uint64_t prepared_version_ = 0;
  double* step_seconds_ = nullptr;
};

}  // namespace

std::unique_ptr<Executable> make_executable_for_cache(const Graph& graph, const CompileOptions& options,
                                                      int64_t cache_bytes) {
  const Graph tuned = options.fuse ? recompute(turn_dense_layers(graph, 2 * cache_bytes)) : graph;
  return std::make_unique<CpuExecutable>(tuned, options, cache_bytes);
}

// A fixed size, and not the machine's own, so that a run gives the same bytes on any processor of its instruction set.
std::unique_ptr<Executable> make_executable(const Graph& graph, const CompileOptions& options) {
  return make_executable_for_cache(graph, options, 512 << 10);
}

}  // namespace tercel::cpu
