#include "core/cpu/executable.h"

#include "core/base/threads.h"
#include "core/cpu/isa.h"
#include "core/cpu/task_list.h"

namespace tercel::cpu {
namespace {

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(const Graph& graph, const CompileOptions& options)
      : plan_(graph), store_(*graph.store()), kernels_(kernels_for(options.isa)) {
    Lowering lowering{plan_, kernels_, options.threads > 0 ? options.threads : available_threads(), options.fuse};
    const auto emit = [&](Tensor tensor) {
      const auto emitters = {emit_stem,      emit_conv,   emit_weight_grad, emit_pool,
                             emit_normalise, emit_resize, emit_copy,        emit_neighbour_sum,
                             emit_sum,       emit_pixels, emit_body,        emit_reference};
      return std::ranges::any_of(emitters, [&](auto emitter) { return emitter(lowering, tensor); });
    };
    plan_.build(options.fuse, emit, [&](const FormulaGroup& group) { emit_formulas(lowering, group); });
    for (const Step* step : plan_.order()) {
      (step->phase == Phase::prepare ? preparation_ : tasks_).add(std::move(lowering.tasks[step->id]));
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
      i < preparation_.size() ? preparation_.run_one(i) : tasks_.run_one(i - preparation_.size());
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
    if (prepared_version_ != store_.version()) preparation_.run();
    tasks_.run(clock);
    if (!plan_.graph().assignments().empty()) store_.changed();
    prepared_version_ = store_.version();
  }

  TaskList preparation_, tasks_;
  Plan plan_;
  Store& store_;
  const Kernels& kernels_;
  Memory arena_;

  std::vector<View> inputs_, outputs_;

  uint64_t prepared_version_ = 0;
};

}  // namespace

std::unique_ptr<Executable> make_executable(const Graph& graph, const CompileOptions& options) {
  return std::make_unique<CpuExecutable>(graph, options);
}

}  // namespace tercel::cpu
