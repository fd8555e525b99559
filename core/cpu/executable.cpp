#include "core/cpu/executable.h"

#include <omp.h>

#include <span>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "core/base/threads.h"
#include "core/cpu/isa.h"
#include "core/cpu/lowering.h"

namespace tercel::cpu {
namespace {

// Optimiser moments decay into denormal numbers, on which many x86 cores are a hundred times slower.
class FlushDenormals {
#ifdef __x86_64__
 public:
  FlushDenormals() { _mm_setcsr(saved_ | 0x8040); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(const Graph& graph, const CompileOptions& options)
      : plan_(graph), store_(*graph.store()), kernels_(kernels_for(options.isa)) {
    Lowering lowering{plan_, kernels_, options.threads > 0 ? options.threads : available_threads(), options.fuse};
    const auto emit = [&](Tensor tensor) {
      const auto emitters = {emit_stem, emit_conv,   emit_weight_grad, emit_pool,     emit_normalise,
                             emit_sum,  emit_pixels, emit_body,        emit_reference};
      return std::ranges::any_of(emitters, [&](auto emitter) { return emitter(lowering, tensor); });
    };
    plan_.build(options.fuse, emit, [&](const FormulaGroup& group) { emit_formulas(lowering, group); });
    for (const Step* step : plan_.order()) {
      team_ = std::max(team_, lowering.tasks[step->id].workers);
      (step->phase == Phase::prepare ? preparation_ : tasks_).push_back(std::move(lowering.tasks[step->id]));
    }
    place_buffers();
    for (const Tensor input : graph.inputs()) inputs_.push_back({input.type(), plan_.place(input).data()});
    for (const auto& [name, output] : graph.outputs()) outputs_.push_back({output.type(), plan_.place(output).data()});
  }

  const View& input(size_t index) override { return inputs_[index]; }
  const View& output(size_t index) override { return outputs_[index]; }
  std::string target() const override { return kernels_.name; }
  size_t arena_bytes() const override { return plan_.arena_bytes(); }
  void run() override { run(nullptr); }

  std::vector<StepTime> run_timed() override {
    std::vector<double> clock(tasks_.size() + 1);
    run(clock.data());
    std::vector<StepTime> times;
    for (size_t i = 0; i < tasks_.size(); ++i) {
      const Step& step = *plan_.order()[preparation_.size() + i];
      times.push_back({step.kernel, describe(step), clock[i + 1] - clock[i], step.multiply_adds});
    }
    return times;
  }

  Trace run_traced() override {
    store_.synchronise();
    Trace trace;
    for (size_t i = 0; i < plan_.order().size(); ++i) {
      run_tasks({i < preparation_.size() ? &preparation_[i] : &tasks_[i - preparation_.size()], 1}, nullptr);
      for (const Tensor result : plan_.order()[i]->results) {
        if (!result.is_variable()) trace[result.id()] = Array(View{result.type(), plan_.place(result).data()});
      }
    }
    if (!plan_.graph().assignments().empty()) store_.changed();
    return trace;
  }

 private:
  void place_buffers() {
    arena_ = Memory(plan_.arena_bytes());
    for (Buffer& buffer : plan_.buffers()) {
      buffer.data = buffer.is_variable() ? static_cast<std::byte*>(store_.get(buffer.leaf.name()).view().data)
                                         : arena_.data() + buffer.offset;
      if (buffer.leaf.is("constant"))
        std::ranges::copy(buffer.leaf.attributes().reals("values"), Place{&buffer}.data());
    }
  }

  void run(double* clock) {
    store_.synchronise();
    if (prepared_version_ != store_.version()) run_tasks(preparation_, nullptr);
    run_tasks(tasks_, clock);
    if (!plan_.graph().assignments().empty()) store_.changed();
    prepared_version_ = store_.version();
  }

  void run_tasks(std::span<const Task> tasks, double* clock) const {
    // Even a region of one thread would allocate a team.
    if (team_ == 1) return run_as(0, 1, tasks, clock);
#pragma omp parallel num_threads(team_)
    run_as(omp_get_thread_num(), omp_get_num_threads(), tasks, clock);
  }

  // OpenMP may grant fewer threads than were asked for; then each acts as several workers, with the same result.
  static void run_as(int thread, int threads, std::span<const Task> tasks, double* clock) {
    [[maybe_unused]] const FlushDenormals flush;
    for (size_t i = 0; i < tasks.size(); ++i) {
      if (clock && thread == 0) clock[i] = omp_get_wtime();
      const Task& task = tasks[i];
      for (int worker = thread; worker < task.workers; worker += threads) task.work({worker, task.workers});
      const bool stays_on_one = task.workers == 1 && (i + 1 == tasks.size() || tasks[i + 1].workers == 1);
      if (threads > 1 && !stays_on_one) {
#pragma omp barrier
      }
    }
    if (clock && thread == 0) clock[tasks.size()] = omp_get_wtime();
  }

  Plan plan_;
  Store& store_;
  const Kernels& kernels_;
  Memory arena_;
  std::vector<Task> preparation_, tasks_;
  std::vector<View> inputs_, outputs_;
  int team_ = 1;
  uint64_t prepared_version_ = 0;
};

}  // namespace

std::unique_ptr<Executable> make_executable(const Graph& graph, const CompileOptions& options) {
  return std::make_unique<CpuExecutable>(graph, options);
}

}  // namespace tercel::cpu
