#include "core/device_check.h"

#include <cmath>
#include <queue>

#include "core/base/error.h"
#include "core/base/random.h"
#include "core/graph/evaluate.h"
#include "core/ops/ops.h"

namespace tercel {
namespace {

// The host holds every tensor of the step, which at 513x513 is gigabytes a sample.
constexpr int64_t small_batch = 2;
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

// NaN and infinity agree with each other, and with nothing else. The `forgiven` largest differences do not count.
double relative_difference(const Array& found, const Array& expected, double least_scale, size_t forgiven) {
  const std::span x = found.as(), y = expected.as();
  std::priority_queue<double, std::vector<double>, std::greater<>> largest;
  double total = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    if (!std::isfinite(x[i]) && !std::isfinite(y[i])) continue;
    const double square = std::pow(double{x[i]} - y[i], 2);
    if (forgiven == 0 || !std::isfinite(square)) {
      total += square;
      continue;
    }
    largest.push(square);
    if (largest.size() <= forgiven) continue;
    total += largest.top();
    largest.pop();
  }
  return std::sqrt(total / static_cast<double>(x.size())) / std::max({root_mean_square(expected), least_scale, 1e-30});
}

// Hard-swish's gradient jumps at its bends. Where the kernel works out the activation's input again, one value in some
// hundred million rounds to the other side on the CPU, and changes one or two results.
size_t count_forgiven(Tensor tensor, const Trace& trace) {
  constexpr size_t most = 4;
  const Tensor dy = tensor.input(0);
  return dy.is("hard_swish_grad") && !trace.contains(dy.id()) ? most : 0;
}

// One traced tensor as the CPU computes it, from the traced values before it.
class Replay {
 public:
  Replay(Tensor tensor, const Values& inputs, const Trace& trace)
      : graph_(tensor.graph().store()), inputs_(inputs), trace_(trace) {
    const Tensor result = copy(tensor);
    graph_.output("result", result);
    if (can_cancel(tensor)) graph_.output("terms", result.input(0));
  }

  Program run() const {
    Program program = compile(graph_);
    for (const auto& [name, value] : feeds_) program.set(name, *value);
    program.run();
    return program;
  }

 private:
  Tensor copy(Tensor tensor) {
    if (tensor.is("input") && inputs_.contains(tensor.name())) feeds_[tensor.name()] = &inputs_.at(tensor.name());
    std::vector<Tensor> operands;
    for (const Tensor input : tensor.inputs()) operands.push_back(operand(input));
    return graph_.add(tensor.op(), operands, tensor.attributes());
  }

  Tensor operand(Tensor tensor) {
    Tensor& known = operands_[tensor.id()];
    if (known) return known;
    if (!trace_.contains(tensor.id())) return known = copy(tensor);
    const std::string name = fmt::format("%{}", tensor.id());
    feeds_[name] = &trace_.at(tensor.id());
    return known = graph_.input(name, tensor.shape(), tensor.type().dtype);
  }

  Graph graph_;
  const Values& inputs_;
  const Trace& trace_;
  std::map<int, Tensor> operands_;
  std::map<std::string, const Array*> feeds_;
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
  for (const auto& [id, found] : trace) {
    const Tensor tensor = graph.tensors()[id];
    Program cpu = Replay(tensor, inputs, trace).run();
    const Array expected(cpu.output("result"));
    double least_scale = 0;
    if (can_cancel(tensor)) {
      const Array terms(cpu.output("terms"));
      least_scale =
          root_mean_square(terms) * std::sqrt(static_cast<double>(terms.size()) / static_cast<double>(found.size()));
    }
    const bool winners = found.type().dtype == DType::u8;
    const double difference = winners
                                  ? share_that_differs(found, expected)
                                  : relative_difference(found, expected, least_scale, count_forgiven(tensor, trace));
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
