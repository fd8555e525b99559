#include "train/joint_update.h"

#include "core/base/error.h"
#include "core/graph/autograd.h"
#include "core/ops/ops.h"
#include "core/passes/rewrite.h"

namespace tercel {

int part_size(const TrainOptions& options, const Team& team) {
  const int64_t parts = int64_t{team.size()} * options.accumulate;
  if (options.batch % parts != 0) {
    throw InputError("train.batch: {} does not divide into {} equal parts: {} for each of {} processes", options.batch,
                     parts, options.accumulate, team.size());
  }
  return static_cast<int>(options.batch / parts);
}

void JointUpdate::Sums::declare(const std::string& name, Tensor tensor) {
  tensor.graph().output(names.emplace_back(name), tensor);
  values.resize(values.size() + tensor.size());
}

void JointUpdate::Sums::add(Program& from, bool first) {
  auto next = values.begin();
  for (const std::string& name : names) {
    const std::span part = from.output(name).as();
    next = first ? std::copy(part.begin(), part.end(), next)
                 : std::transform(part.begin(), part.end(), next, next, std::plus());
  }
}

void JointUpdate::Sums::write(Program& to) const {
  auto next = values.begin();
  for (const std::string& name : names) {
    const std::span input = to.input(name).as();
    next = std::ranges::copy_n(next, std::ssize(input), input.begin()).in;
  }
}

JointUpdate::JointUpdate(Graph graph, const Task& task, const TrainOptions& options, Schedules& schedules,
                         const Team& team, int threads)
    : team_(team), parts_(options.accumulate) {
  Graph update = clone(graph);
  update.take_outputs();

  const auto total = [&](Tensor count) {
    counts_.declare(fmt::format("count.{}", counts_.names.size()), count);
    return graph.input(counts_.names.back(), count.shape());
  };
  const Tensor loss = task.add_loss(graph, options.batch, schedules, {parts_ * team.size(), total});
  for (const auto& [name, output] : graph.take_outputs()) {
    if (std::ranges::contains(counts_.names, name)) graph.output(name, output);
  }
  if (!counts_.names.empty()) counter_ = compile(clone(graph), {.batch = part_size(options, team), .threads = threads});
  graph.take_outputs();

  const std::vector<bool> needed = graph.needed_by({loss});
  std::vector<Tensor> parameters = graph.parameters();
  std::erase_if(parameters, [&](Tensor parameter) { return !needed[parameter.id()]; });
  const std::vector<Tensor> gradients = grad(loss, parameters);
  gradients_.declare("loss", loss);
  // The optimiser is given a loss that is linear in each parameter, with the summed gradient as its slope.
  Tensor linear = update.input("loss", loss.shape());
  for (size_t i = 0; i < parameters.size(); ++i) {
    const std::string& name = parameters[i].name();
    gradients_.declare("gradient." + name, gradients[i]);
    const Tensor slope = update.input(gradients_.names.back(), parameters[i].shape());
    linear = linear + sum(update.parameter(name, graph.store()->get(name)) * slope);
  }
  options.optimiser.minimise(linear, update_schedules_);
  update_ = compile(update, {.mode = Mode::training, .threads = threads});
}

float JointUpdate::run(Program& gradients, const Progress& progress, const Load& load_labels, const Load& load_part) {
  for (int part = 0; counter_ && part < parts_; ++part) {
    load_labels(part, *counter_);
    counter_->run();
    counts_.add(*counter_, part == 0);
  }
  team_.sum(counts_.values);
  for (int part = 0; part < parts_; ++part) {
    counts_.write(gradients);
    load_part(part, gradients);
    gradients.run();
    gradients_.add(gradients, part == 0);
  }
  team_.sum(gradients_.values);
  if (!update_) throw Error("the update has not been compiled");
  gradients_.write(*update_);
  update_schedules_.write(*update_, progress);
  update_->run();
  return gradients_.values.front();
}

}  // namespace tercel
