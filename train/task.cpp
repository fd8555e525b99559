#include "train/task.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "data/dataset/summary.h"
#include "data/pose.h"
#include "layers/losses.h"
#include "train/mask_loss.h"
#include "train/pose_loss.h"

namespace tercel {
namespace {

using Names = std::vector<std::string>;

Head read_head(const Config& section) {
  Head head;
  head.name = section.require<std::string>("name");
  section.require<std::string>("type");
  head.type = static_cast<Head::Type>(section.choice("type", Head::type_names()));
  if (head.name.empty()) section.fail("name", "is empty");
  if (head.type == Head::Type::pose) {
    head.labels = {head.name};
    head.labels.append_range(Pose::column_names);
    head.symmetry = static_cast<Head::Symmetry>(section.choice("symmetry", Head::symmetry_names()));
    return head;
  }
  head.labels = section.get("labels", Names{head.name});
  head.classes = section.get("classes", Names{});
  head.unit = section.get<std::string>("unit", "");
  if (head.labels.empty()) section.fail("labels", "is empty");
  if (head.has_classes() && head.labels.size() > 1) section.fail("labels", "a head of classes has one label");
  if (!head.has_classes() && !head.classes.empty())
    section.fail("classes", "only a head of type 'classes' or 'segmentation' has them");
  if (head.type == Head::Type::segmentation) {
    if (head.classes.size() > 255) section.fail("classes", "a mask holds at most 255");
    head.ignore = section.get("ignore", head.ignore, {0, 255});
    head.others = section.get("others", head.others);
    if (!head.others.empty() && !std::ranges::contains(head.classes, head.others))
      section.fail("others", "'" + head.others + "' is not among the head's classes");
  }
  return head;
}

HeadLoss read_loss(const Config& section, const Head& head) {
  HeadLoss loss;
  loss.weight = section.get("weight", loss.weight, {.low = 1e-12});
  loss.ramp_epoch = section.get("ramp_epoch", loss.ramp_epoch, {.low = 0});
  if (head.type == Head::Type::segmentation) {
    loss.balance = section.get("balance", loss.balance, {0, 1});
  } else {
    loss.hardest = section.get("hardest", loss.hardest, {.low = 0});
    loss.mining_epoch = section.get("mining_epoch", loss.mining_epoch, {.low = 1});
  }
  return loss;
}

LabelSpec::Kind kind_of(const Head& head, const std::string& label) {
  using enum LabelSpec::Kind;
  switch (head.type) {
    case Head::Type::binary: return flag;
    case Head::Type::classes: return category;
    case Head::Type::segmentation: return mask;
    case Head::Type::pose: return label == head.labels[0] ? object : pose;
    default: return number;
  }
}

void adopt_pose(Head& head, std::span<const LabelSummary> found, Names& notes) {
  head.has_orientation = found[Pose::orientation_label].count > 0;
  head.has_scale = found[Pose::scale_label].count > 0;
  if (!head.has_orientation)
    notes.push_back("the data has no qw, qx, qy and qz, so '" + head.name + "' will report no orientation");
  if (!head.has_scale) notes.push_back("the data has no scale, so '" + head.name + "' will report none");
}

// The losses are computed from the values before the sigmoid or softmax, where they cannot overflow.
Tensor label_losses(const Head& head, Tensor output, Tensor labels) {
  if (head.type == Head::Type::regression) return squared_error(output, labels);
  if (head.type == Head::Type::pose) return pose_loss(output, labels, head.symmetry);
  const bool binary = head.type == Head::Type::binary;
  if (!output.is(binary ? "sigmoid" : "softmax"))
    throw InputError("the output '{}' does not end in a {}", head.name, binary ? "sigmoid" : "softmax");
  return binary ? binary_cross_entropy(output.input(0), labels) : softmax_cross_entropy(output.input(0), labels);
}

}  // namespace

double ramp(int64_t epoch, int start) {
  return std::max(0.0, 1 - std::exp(-static_cast<double>(epoch - start) / start));
}

Task Task::read(const Config& task) {
  task.allow_only({"heads"});
  Task result;
  std::set<std::string> names, labels;
  for (const Config& section : task.sections("heads")) {
    const Head& head = result.heads.emplace_back(read_head(section));
    result.losses.push_back(read_loss(section, head));
    if (head.is_map() && std::ranges::count(result.heads, head.type, &Head::type) > 1)
      section.fail("type", "a task has at most one head of type '" + head.type_name() + "'");
    if (!names.insert(head.name).second) section.fail("name", "another head is named '" + head.name + "'");
    for (const std::string& label : head.labels) {
      if (!labels.insert(label).second) section.fail("labels", "'" + label + "' is used twice");
    }
  }
  if (result.heads.empty()) task.fail("heads", "needs at least one head");
  return result;
}

Task Task::of(const Model& model) { return {model.heads, std::vector<HeadLoss>(model.heads.size())}; }

std::vector<LabelSpec> Task::labels() const {
  std::vector<LabelSpec> specs;
  for (const Head& head : heads) {
    for (const std::string& label : head.labels)
      specs.push_back({label, kind_of(head, label), head.classes, head.ignore, head.others});
  }
  return specs;
}

std::vector<std::string> Task::adopt(const Dataset& dataset, int epochs) {
  Names notes;
  const std::vector<LabelSummary> found = summarise_labels(dataset, Subset::train);
  auto first = found.begin();
  for (Head& head : heads) {
    const std::span mine(first, head.labels.size());
    first += std::ssize(mine);
    head.classes = mine[0].label.classes;
    head.trained = std::ranges::any_of(mine, &LabelSummary::count);
    const bool is_pose = head.type == Head::Type::pose;
    if (is_pose && head.trained) adopt_pose(head, mine, notes);
    const std::span needed = is_pose ? mine.first(Pose::orientation_label) : mine;
    const auto lacking = std::ranges::find(needed, 0, &LabelSummary::count);
    const bool has_no_width = head.columns().empty();
    if ((head.trained || has_no_width) && lacking != needed.end())
      throw InputError("no training sample has the label '{}', which the head '{}' needs", lacking->label.name,
                       head.name);
    if (head.has_classes() && head.classes.size() < 2) {
      throw InputError("the head '{}' needs at least two classes, and the data has {}", head.name, head.classes.size());
    }
    for (const std::string& name : head.classes) {
      if (parse_json(json_text(name)) != name)
        throw InputError("the class {} is not UTF-8; rename it", json_text(name));
    }
    HeadLoss& loss = losses[&head - heads.data()];
    if (loss.balance > 0) loss.class_weights = balancing_weights(mine[0].class_counts, loss.balance);
    if (!head.trained)
      notes.push_back("the data has no labels for '" + head.name +
                      "': that head stays untrained, and the model will not report it");
  }
  if (std::ranges::none_of(heads, &Head::trained)) throw InputError("the data has no training samples");

  bool one_leads = false;
  for (size_t i = 0; i < heads.size(); ++i) one_leads |= heads[i].trained && losses[i].ramp_epoch == 0;
  for (size_t i = 0; i < heads.size(); ++i) {
    const bool can_wait = heads[i].trained && one_leads && losses[i].ramp_epoch + 1 < epochs;
    if (can_wait || std::exchange(losses[i].ramp_epoch, 0) == 0 || !heads[i].trained) continue;
    notes.push_back(
        fmt::format("'{}' learns from the start, since {}", heads[i].name,
                    one_leads ? "the run is shorter than its ramp_epoch" : "it has no other head to wait for"));
  }
  return notes;
}

bool Task::has_masks() const {
  return std::ranges::any_of(heads,
                             [](const Head& head) { return head.trained && head.type == Head::Type::segmentation; });
}

int Task::first_full_epoch() const {
  const int latest = std::ranges::max(losses, {}, &HeadLoss::ramp_epoch).ramp_epoch;
  return latest == 0 ? 0 : latest + 1;
}

void Task::add_outputs(const std::vector<Tensor>& values) const {
  for (size_t i = 0; i < heads.size(); ++i) {
    const Head::Type type = heads[i].type;
    const Tensor value = values.at(i);
    value.graph().output(heads[i].name, type == Head::Type::binary    ? sigmoid(value)
                                        : type == Head::Type::classes ? softmax(value)
                                                                      : value);
  }
}

Tensor Task::add_loss(Graph graph, int batch, Schedules& schedules, const BatchParts& parts) const {
  const Tensor all_labels = graph.input(labels_input, {any_batch, std::ssize(labels())});
  Tensor total;
  int64_t column = 0;
  for (size_t i = 0; i < heads.size(); ++i) {
    const Head& head = heads[i];
    const HeadLoss options = losses[i];
    const int64_t first = std::exchange(column, column + std::ssize(head.labels));
    if (!head.trained) continue;
    Tensor loss;
    if (head.type == Head::Type::segmentation) {
      loss = mask_loss(graph, head, masks_input, options.class_weights, parts.total);
    } else {
      const Tensor labels = slice(all_labels, 1, first, column);
      const Tensor each = label_losses(head, graph.find_output(head.name), labels);
      const auto kept = [=, count = parts.count](const Progress& at) {
        const double dropped = std::max(batch - options.hardest, 0) * ramp(at.epoch() - 1, options.mining_epoch);
        return std::ceil(std::round(batch - dropped) / count);
      };
      loss = options.hardest ? mean_of_hardest(each, schedules.add(graph, "hardest." + head.name, kept))
                             : mean_over_labelled(each, slice(labels, 1, 0, each.dim(1)), parts.total);
      if (options.hardest && parts.count > 1) loss = loss / parts.count;
    }
    if (options.weight != 1) loss = loss * options.weight;
    if (options.ramp_epoch > 0) {
      loss = loss * schedules.add(graph, "ramp." + head.name,
                                  [=](const Progress& at) { return ramp(at.epoch(), options.ramp_epoch); });
    }
    total = total ? total + loss : loss;
  }
  return total;
}

}  // namespace tercel
