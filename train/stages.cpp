#include "train/stages.h"

#include <fnmatch.h>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/passes/rewrite.h"

namespace tercel {
namespace {

// Rounding down leaves the last stage at least one epoch. Others may be left with none, and go.
void share_epochs(std::vector<Stage>& stages, int64_t total) {
  int64_t written = 0, through = 0, given = 0;
  for (const Stage& stage : stages) written += stage.epochs;
  for (Stage& stage : stages) {
    through += stage.epochs;
    stage.epochs = static_cast<int>(through * total / written - given);
    given += stage.epochs;
  }
  std::erase_if(stages, [](const Stage& stage) { return stage.epochs == 0; });
}

// "backbone.*, head.*"
std::string parts_of(const Graph& graph) {
  std::set<std::string> parts;
  for (const Tensor tensor : graph.tensors()) {
    if (tensor.is_variable()) parts.insert(tensor.name().substr(0, tensor.name().find('.')) + ".*");
  }
  return join({parts.begin(), parts.end()});
}

}  // namespace

std::vector<Stage> read_stages(const Config& train, const Stage& plain) {
  std::vector<Stage> stages;
  for (const Config& section : train.sections("stages")) {
    // Defaults are not written back, so that a run's config can still be changed through the plain keys.
    Stage& stage = stages.emplace_back(plain);
    stage.epochs = section.require<int>("epochs", {1, 1e6});
    if (section.has("learning_rate")) stage.learning_rate = section.require<double>("learning_rate", {.low = 0});
    if (section.has("frozen")) stage.frozen = section.require<std::vector<std::string>>("frozen");
    if (stages.size() > 1 && stages.end()[-2].int8) section.fail("epochs", "no stage can follow one with int8");
    if (section.has("int8")) stage.int8 = section.require<bool>("int8");
  }
  if (stages.empty()) return {plain};
  if (train.has("epochs")) share_epochs(stages, plain.epochs);
  return stages;
}

std::set<std::string> matching_variables(const Graph& graph, const std::vector<std::string>& patterns) {
  std::set<std::string> names;
  for (const std::string& pattern : patterns) {
    const bool all_but = pattern.starts_with('!');
    bool matched = false;
    for (const Tensor tensor : graph.tensors()) {
      if (!tensor.is_variable() || (fnmatch(&pattern[all_but], tensor.name().c_str(), 0) == 0) == all_but) continue;
      names.insert(tensor.name());
      matched = true;
    }
    if (!matched) throw InputError("'{}' matches no parameter; the network has {}", pattern, parts_of(graph));
  }
  return names;
}

Graph freeze(const Graph& graph, const std::vector<std::string>& patterns) {
  const std::set<std::string> frozen = at_place("train.frozen", [&] { return matching_variables(graph, patterns); });
  const auto is_frozen = [&](Tensor tensor) { return tensor.is_variable() && frozen.contains(tensor.name()); };
  if (!frozen.empty() && std::ranges::all_of(graph.parameters(), is_frozen))
    throw InputError("train.frozen: {} leaves nothing to train", join(patterns));
  return rewrite(graph, [&](Tensor old, Rewriter& now) {
    if (old.is("parameter") && is_frozen(old)) return now.graph().state(old.name(), graph.store()->get(old.name()));
    if (old.is("batch_norm") && (is_frozen(old.input(3)) || is_frozen(old.input(4))))
      return old.op().lower(now.copy(old), Mode::inference);
    return Tensor();
  });
}

void refuse_frozen_noise(const Graph& graph, const Stage& first, std::vector<std::string> untrained) {
  const std::set<std::string> frozen = matching_variables(graph, first.frozen);
  std::erase_if(untrained, [&](const std::string& name) { return !frozen.contains(name); });
  if (untrained.empty()) return;
  throw InputError(
      "train.frozen: {} would keep weights that were never trained, such as {}; name a pretrained model that has them "
      "with --init, or add --from-scratch to train everything",
      join(first.frozen), untrained.front());
}

}  // namespace tercel
