#include "train/training_step.h"

#include "core/device_check.h"

namespace tercel {
namespace {

Program compile_step(const Model& model, const Task& task, const TrainOptions& options, const Hardware& hardware,
                     Schedules& schedules) {
  const Graph graph = training_graph(model, task, options, schedules);
  CompileOptions settings{
      .batch = options.batch, .mode = Mode::training, .device = hardware.device, .threads = hardware.threads};
  settings.tf32 = options.tf32;
  if (hardware.device != Device::cpu) check_against_cpu(graph, settings);
  return compile(graph, settings);
}

}  // namespace

Graph training_graph(const Model& model, const Task& task, const TrainOptions& options, Schedules& schedules) {
  Graph graph = freeze(model.graph, options.frozen);
  const Tensor loss = task.add_loss(graph, options.batch, schedules);
  graph.take_outputs();
  graph.output("loss", loss);
  options.optimiser.minimise(loss, schedules);
  return graph;
}

TrainingStep::TrainingStep(const Model& model, const Task& task, const TrainOptions& options, const Hardware& hardware)
    : seed_(options.seed),
      has_masks_(task.has_masks()),
      program_(compile_step(model, task, options, hardware, schedules_)) {}

void TrainingStep::send(const Progress& progress) {
  schedules_.write(program_, progress);
  program_.set_random_key(seed_, static_cast<int32_t>(progress.step));
  program_.send_inputs();
}

}  // namespace tercel
