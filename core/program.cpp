#include "core/program.h"

#include <cstring>

#include "core/base/error.h"
#include "core/cpu/executable.h"
#include "core/cuda/back_end.h"
#include "core/ops/levels.h"
#include "core/ops/ops.h"
#include "core/ops/window.h"
#include "core/passes/integers.h"
#include "core/passes/passes.h"

namespace tercel {

Device choose_device(std::string_view name) {
  if (name == "cpu") return Device::cpu;
  if (name != "cuda" && name != "auto") throw InputError("the device must be auto, cpu or cuda, not '{}'", name);
  try {
    cuda::back_end();
    return Device::cuda;
  } catch (const InputError&) {
    if (name == "cuda") throw;
    return Device::cpu;
  }
}

Program::Program(const Graph& graph, std::unique_ptr<Executable> executable)
    : graph_(graph), executable_(std::move(executable)) {
  for (const Tensor input : graph.inputs()) input_names_.push_back(input.name());
  draws_random_ = std::ranges::contains(input_names_, random_key_input);
}

Program::Program(Program&&) noexcept = default;
Program& Program::operator=(Program&&) noexcept = default;
Program::~Program() = default;

const View& Program::input(std::string_view name) {
  const auto found = std::ranges::find(input_names_, name);
  if (found == input_names_.end()) throw InputError("there is no input '{}'", name);
  inputs_sent_ = false;
  return executable_->input(found - input_names_.begin());
}

void Program::set(std::string_view name, const Array& value) {
  const View& view = input(name);
  if (view.type != value.type()) {
    throw InputError("the input '{}' must be {}, not {}", name, to_string(view.type), to_string(value.type()));
  }
  std::memcpy(view.data, value.view().data, view.type.bytes());
}

void Program::set_random_key(int32_t seed, int32_t step) {
  seed_ = seed;
  step_ = step;
  inputs_sent_ = false;
}

void Program::send_inputs() {
  if (inputs_sent_) return;
  if (draws_random_) {
    const std::span key = input(random_key_input).as<int32_t>();
    key[0] = seed_;
    key[1] = step_;
  }
  executable_->send_inputs();
  inputs_sent_ = true;
}

void Program::run() {
  send_inputs();
  executable_->run();
  if (draws_random_) set_random_key(seed_, step_ + 1);
}

const View& Program::output(std::string_view name) {
  const auto found = std::ranges::find(graph_.outputs(), name, &NamedTensor::name);
  if (found == graph_.outputs().end()) throw InputError("there is no output '{}'", name);
  return executable_->output(found - graph_.outputs().begin());
}

std::vector<StepTime> Program::profile(int runs) {
  send_inputs();
  std::vector<std::vector<StepTime>> samples(std::max(runs, 1));
  for (auto& sample : samples) sample = executable_->run_timed();
  std::vector<StepTime> medians = samples.front();
  std::vector<double> seconds(samples.size());
  for (size_t step = 0; step < medians.size(); ++step) {
    std::ranges::transform(samples, seconds.begin(), [&](const auto& sample) { return sample[step].seconds; });
    std::ranges::sort(seconds);
    medians[step].seconds = seconds[seconds.size() / 2];
  }
  return medians;
}

Trace Program::trace() {
  send_inputs();
  return executable_->run_traced();
}

std::string Program::target() const { return executable_->target(); }
size_t Program::arena_bytes() const { return executable_->arena_bytes(); }

Program compile(const Graph& graph, const CompileOptions& options, MakeExecutable back_end) {
  graph.verify();
  const Graph bound = bind_shapes(graph, options.batch, options.shapes);
  const bool in_bytes =
      options.fuse && options.mode == Mode::inference && options.device == Device::cpu && is_int8(bound);
  const Graph primitives = lower(in_bytes ? use_integers(bound) : bound, options.mode);
  const Graph legal = legalise(options.fuse ? simplify(primitives) : primitives);
  if (!back_end) back_end = options.device == Device::cuda ? cuda::back_end().make_executable : cpu::make_executable;
  return {legal, back_end(legal, options)};
}

int64_t count_multiply_adds(const Graph& graph) {
  const Graph bound = bind_shapes(graph, 1);
  int64_t total = 0;
  for (const Tensor tensor : bound.tensors()) {
    if (tensor.is("conv") || tensor.is("conv_input_grad") || tensor.is("conv_weight_grad"))
      total += window_of(tensor).multiply_adds();
  }
  return total;
}

int64_t count_parameters(const Graph& graph) {
  int64_t total = 0;
  for (const Tensor parameter : graph.parameters()) total += parameter.size();
  return total;
}

}  // namespace tercel
