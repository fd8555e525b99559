#include "core/device_check.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/random.h"
#include "core/graph/evaluate.h"
#include "core/ops/ops.h"

namespace tercel {
namespace {

constexpr int64_t small_batch = 4;
// Rounding stays a hundred times below this, and a wrong index or formula lands far above it.
constexpr double tolerance = 1e-3;
// The share of a pool's winners that may differ, where it is fused with the convolution that feeds it.
constexpr double tie_tolerance = 0.01;

Graph over_a_copy_of_the_store(const Graph& graph) {
  Graph copy(std::make_shared<Store>());
  std::vector<Tensor> copies;
  for (const Tensor tensor : graph.tensors()) {
    if (tensor.is_variable()) copy.store()->set(tensor.name(), graph.store()->get(tensor.name()));
    std::vector<Tensor> inputs;
    for (const Tensor input : tensor.inputs()) inputs.push_back(copies[input.id()]);
    copies.push_back(copy.add(tensor.op(), inputs, tensor.attributes()));
  }
  for (const auto& [name, tensor] : graph.outputs()) copy.output(name, copies[tensor.id()]);
  for (const auto& [variable, value] : graph.assignments()) copy.assign(copies[variable.id()], copies[value.id()]);
  return copy;
}

Array random_input(Tensor input) {
  Random random = Random(0).fork(input.name());
  Array array(input.type());
  if (input.type().dtype == DType::u8) {
    for (uint8_t& value : array.as<uint8_t>()) value = random.integer(0, 255);
  } else if (input.type().dtype == DType::f32) {
    // Some are whole numbers, so that an input of class labels holds a class.
    for (float& value : array.as()) value = array.size() > 1 && random.chance(0.5F) ? 1 : random.uniform();
  }
  return array;
}

double root_mean_square(const Array& array) {
  double total = 0;
  for (const double value : array.as()) total += std::isfinite(value) ? value * value : 0;
  return std::sqrt(total / static_cast<double>(array.size()));
}

// The ops whose terms can cancel to nothing but rounding, as the gradient of a bias before a normalisation does.
bool can_cancel(Tensor tensor) {
  return tensor.is("sum") || tensor.is("normalise_sums") || tensor.is("normalise_grad");
}

double share_that_differs(const Array& a, const Array& b) {
  const std::span x = a.as<uint8_t>(), y = b.as<uint8_t>();
  double count = 0;
  for (size_t i = 0; i < x.size(); ++i) count += x[i] != y[i];
  return count / static_cast<double>(x.size());
}

// NaN and infinity agree with each other, and with nothing else.
double relative_difference(const Array& found, const Array& expected, double least_scale) {
  const std::span x = found.as(), y = expected.as();
  double total = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    if (std::isfinite(x[i]) || std::isfinite(y[i])) total += std::pow(double{x[i]} - y[i], 2);
  }
  return std::sqrt(total / static_cast<double>(x.size())) / std::max({root_mean_square(expected), least_scale, 1e-30});
}

// A graph that computes each traced tensor from the traced values before it, which are its inputs.
class Replay {
 public:
  Replay(const Graph& graph, Values inputs, const Trace& trace) : graph_(graph.store()), feeds_(std::move(inputs)) {
    std::vector<Tensor> seen_as;
    for (const Tensor tensor : graph.tensors()) {
      std::vector<Tensor> operands;
      for (const Tensor input : tensor.inputs()) operands.push_back(seen_as[input.id()]);
      seen_as.push_back(graph_.add(tensor.op(), operands, tensor.attributes()));
      const auto traced = trace.find(tensor.id());
      if (traced == trace.end()) continue;
      graph_.output(name_of(tensor), seen_as.back());
      if (can_cancel(tensor)) graph_.output(terms_name(tensor), operands[0]);
      seen_as.back() = graph_.input(name_of(tensor), tensor.shape(), tensor.type().dtype);
      feeds_[name_of(tensor)] = traced->second;
    }
  }

  static std::string name_of(Tensor tensor) { return fmt::format("%{}", tensor.id()); }
  static std::string terms_name(Tensor tensor) { return name_of(tensor) + " terms"; }

  Program run() const {
    Program program = compile(graph_);
    for (const auto& [name, value] : feeds_) program.set(name, value);
    program.run();
    return program;
  }

 private:
  Graph graph_;
  Values feeds_;
};

// "relu(normalise)": the op, and those that were fused into it.
std::string describe_kernel(Tensor tensor, const Trace& trace, int depth = 3) {
  for (const Tensor input : tensor.inputs()) {
    if (depth > 0 && !input.inputs().empty() && !trace.contains(input.id()))
      return fmt::format("{}({})", tensor.op().name, describe_kernel(input, trace, depth - 1));
  }
  return tensor.op().name;
}

// The store of `graph` holds the values from before the traced run.
void check_trace(const Graph& graph, const Values& inputs, const Trace& trace) {
  Program cpu = Replay(graph, inputs, trace).run();
  for (const auto& [id, found] : trace) {
    const Tensor tensor = graph.tensors()[id];
    const Array expected(cpu.output(Replay::name_of(tensor)));
    double least_scale = 0;
    if (can_cancel(tensor)) {
      const Array terms(cpu.output(Replay::terms_name(tensor)));
      least_scale =
          root_mean_square(terms) * std::sqrt(static_cast<double>(terms.size()) / static_cast<double>(found.size()));
    }
    const bool winners = found.type().dtype == DType::u8;
    const double difference =
        winners ? share_that_differs(found, expected) : relative_difference(found, expected, least_scale);
    if (!(difference <= (winners ? tie_tolerance : tolerance))) {
      throw Error("the device and the CPU disagree by {:.2g} on the op {}, tensor %{} {}", difference,
                  describe_kernel(tensor, trace), id, to_string(tensor.type()));
    }
  }
}

}  // namespace

void check_against_cpu(const Graph& graph, const CompileOptions& options, MakeExecutable back_end) {
  CompileOptions small = options;
  small.batch = std::min(options.batch, small_batch);
  small.tf32 = false;
  Program program = compile(over_a_copy_of_the_store(graph), small, back_end);
  Store& store = *program.graph().store();
  const Values before = store.arrays();
  Values inputs;
  for (const Tensor input : program.graph().inputs()) {
    if (input.name() != random_key_input) program.set(input.name(), inputs[input.name()] = random_input(input));
  }
  const auto start_again = [&] {
    for (const auto& [name, value] : before) store.set(name, value);
    program.set_random_key(0, 0);
  };

  const Trace trace = program.trace();
  start_again();
  check_trace(program.graph(), inputs, trace);

  // A real run lets kernels overlap, which must change nothing.
  program.run();
  const auto expect_traced = [&](const std::string& name, Tensor tensor, const Array& found) {
    const auto traced = trace.find(tensor.id());
    if (traced != trace.end() && traced->second.bytes() != found.bytes())
      throw Error("the device gives another '{}' in a whole run than it does one kernel at a time", name);
  };
  for (const auto& [name, tensor] : program.graph().outputs()) expect_traced(name, tensor, Array(program.output(name)));
  for (const auto& [variable, value] : program.graph().assignments())
    expect_traced(variable.name(), value, store.get(variable.name()));
}

}  // namespace tercel
