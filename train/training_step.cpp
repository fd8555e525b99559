#include "train/training_step.h"

#include <cstring>

#include "core/device_check.h"
#include "core/ops/ops.h"

namespace tercel {
namespace {

void add_update(Graph graph, const Task& task, const TrainOptions& options, Schedules& schedules) {
  const Tensor loss = task.add_loss(graph, options.batch, schedules);
  graph.take_outputs();
  graph.output("loss", loss);
  options.optimiser.minimise(loss, schedules);
}

void copy_to(const View& input, std::span<const uint8_t> bytes) { std::memcpy(input.data, bytes.data(), bytes.size()); }

}  // namespace

Graph training_graph(const Model& model, const Task& task, const TrainOptions& options, Schedules& schedules) {
  Graph graph = freeze(model.graph, options.frozen);
  add_update(graph, task, options, schedules);
  return graph;
}

TrainingStep::TrainingStep(const Model& model, const Task& task, const TrainOptions& options, const Hardware& hardware,
                           size_t distinct_inputs)
    : seed_(options.seed),
      parts_(options.accumulate),
      part_size_(part_size(options, hardware.team)),
      first_sample_(hardware.team.rank() * parts_ * part_size_),
      has_masks_(task.has_masks()),
      program_(compile_step(model, task, options, hardware, distinct_inputs)) {
  if (!joint_ && !features_) return;
  for (const char* name : {image_input, labels_input, masks_input}) {
    if (name == std::string_view(masks_input) && !has_masks_) continue;
    Type type = program_.input(name).type;
    type.shape[0] *= parts_;
    waiting_.emplace(name, Array(type));
  }
}

Program TrainingStep::compile_step(const Model& model, const Task& task, const TrainOptions& options,
                                   const Hardware& hardware, size_t distinct_inputs) {
  CompileOptions settings{
      .batch = part_size_, .mode = Mode::training, .device = hardware.device, .threads = hardware.threads};
  settings.tf32 = options.tf32;
  Graph graph = freeze(model.graph, options.frozen);
  // On a GPU, the two programs would each fetch the other's variables at every step.
  if (hardware.device == Device::cpu) {
    features_ =
        FrozenFeatures::take_from(graph, distinct_inputs, {.batch = hardware.threads, .threads = hardware.threads});
  }
  if (part_size_ < options.batch) {
    joint_ = std::make_unique<JointUpdate>(graph, task, options, schedules_, hardware.team, hardware.threads);
  } else {
    add_update(graph, task, options, schedules_);
  }
  if (hardware.device != Device::cpu) check_against_cpu(graph, settings);
  return compile(graph, settings);
}

std::span<const uint8_t> TrainingStep::waiting_part(const std::string& input, int part) const {
  const View all = waiting_.at(input).view();
  const size_t bytes = all.type.bytes() / parts_;
  return {static_cast<const uint8_t*>(all.data) + part * bytes, bytes};
}

void TrainingStep::load_labels(int part, Program& program) const {
  copy_to(program.input(labels_input), waiting_part(labels_input, part));
  if (has_masks_) copy_to(program.input(masks_input), waiting_part(masks_input, part));
}

void TrainingStep::load_part(int part) {
  const int first = part * part_size_;
  if (!waiting_.empty()) load_labels(part, program_);
  if (features_) {
    features_->write(waiting_part(image_input, part), std::span(identities_).subspan(first, part_size_), program_);
  } else if (joint_) {
    copy_to(program_.input(image_input), waiting_part(image_input, part));
  }
  // So that a sample's dropout is the same however the batch is divided.
  if (joint_ && std::ranges::contains(program_.graph().inputs(), random_key_input, &Tensor::name))
    program_.input(random_key_input).as<int32_t>()[2] = first_sample_ + first;
  schedules_.write(program_, progress_);
  program_.set_random_key(seed_, static_cast<int32_t>(progress_.step));
  program_.send_inputs();
}

void TrainingStep::send(const Progress& progress, std::span<const size_t> identities) {
  progress_ = progress;
  identities_.assign(identities.begin(), identities.end());
  if (!joint_) load_part(0);
}

void TrainingStep::run() {
  if (!joint_) return program_.run();
  joint_loss_ = joint_->run(
      program_, progress_, [&](int part, Program& counter) { load_labels(part, counter); },
      [&](int part, Program&) { load_part(part); });
}

}  // namespace tercel
