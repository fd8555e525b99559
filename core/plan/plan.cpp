#include "core/plan/plan.h"

#include <unordered_map>
#include <unordered_set>

#include "core/base/error.h"
#include "core/plan/formula_group.h"
#include "core/plan/memory_plan.h"

namespace tercel {
namespace {

bool is_view(Tensor tensor) {
  if (tensor.is("reshape")) return true;
  return tensor.is("slice") && element_count(tensor.shape(), 0, tensor.attributes().integer("axis")) == 1;
}

size_t view_offset(Tensor view) {
  if (!view.is("slice")) return 0;
  const int64_t inner = element_count(view.shape(), view.attributes().integer("axis") + 1, view.rank());
  return view.attributes().integer("before") * inner * sizeof(float);
}

// A group may write a variable in place when no other group of its phase reads it, and it does so only element by
// element.
bool can_assign_in_place(Tensor variable, const FormulaGroup& writer, const std::vector<FormulaGroup>& groups) {
  if (writer.phase != Phase::update) return false;
  return std::ranges::none_of(groups, [&](const FormulaGroup& group) {
    return group.phase == Phase::update && std::ranges::any_of(group.operands, [&](Tensor operand) {
             return storage_of(operand).same_as(variable) && (&group != &writer || operand.size() != variable.size());
           });
  });
}

// `places` is by tensor id.
std::vector<Wait> find_waits(const Graph& graph, const std::deque<Step>& steps, const std::vector<Place>& places) {
  std::unordered_map<const Buffer*, Tensor> held;
  for (const Tensor tensor : graph.tensors()) {
    if (places[tensor.id()]) held[places[tensor.id()].buffer] = storage_of(tensor);
  }
  std::vector<Wait> waits;
  for (const Step& step : steps) {
    for (const Place read : step.reads) {
      if (step.results.size() < 2 || !held.contains(read.buffer)) continue;
      for (const Tensor result : step.results) waits.push_back({held.at(read.buffer), result});
    }
  }
  return waits;
}

}  // namespace

Tensor storage_of(Tensor tensor) { return is_view(tensor) ? storage_of(tensor.input(0)) : tensor; }

Place Step::read(Tensor value) {
  if (!value) return {};
  plan_->demand(value);
  return read(plan_->place(value));
}

Place Step::read(Place place) { return place ? reads.emplace_back(place) : place; }

Place Step::write(Tensor value) {
  if (!value) return {};
  plan_->written_[value.id()] = true;
  results.push_back(value);
  return write(plan_->place(value));
}

Place Step::write(Place place) { return writes.emplace_back(place); }
Place Step::produce(size_t bytes) { return write(plan_->allocate(bytes)); }

Plan::Plan(const Graph& graph, int memory_rest)
    : graph_(graph),
      uses_(graph),
      memory_rest_(memory_rest),
      places_(graph.tensors().size()),
      demanded_(places_.size()),
      written_(places_.size()) {}

Place Plan::allocate(size_t bytes, Tensor leaf) {
  return {&buffers_.emplace_back(Buffer{.bytes = bytes, .leaf = leaf})};
}

Place Plan::place(Tensor tensor) {
  Place& place = places_[tensor.id()];
  if (place) return place;
  if (is_view(tensor)) {
    const Place whole = this->place(tensor.input(0));
    return place = {whole.buffer, whole.offset + view_offset(tensor), tensor.type().bytes() < whole.buffer->bytes};
  }
  return place = allocate(tensor.type().bytes(), tensor.inputs().empty() ? tensor : Tensor());
}

void Plan::demand(Tensor tensor) { demanded_[storage_of(tensor).id()] = true; }

Step& Plan::add_step(std::string kernel, Tensor tensor) {
  Step& step = steps_.emplace_back();
  step.plan_ = this;
  step.id = static_cast<int>(steps_.size()) - 1;
  step.kernel = std::move(kernel);
  step.tensor = tensor;
  return step;
}

void Plan::build(bool fuse, const std::function<bool(Tensor)>& emit,
                 const std::function<void(const FormulaGroup&)>& emit_formulas, const std::function<void()>& arrange) {
  for (const Tensor input : graph_.inputs()) place(input);
  for (const Tensor result : graph_.results()) demand(result);

  std::vector<bool> is_formula(places_.size());
  std::vector<bool> read_by_formula(places_.size());
  for (auto id = std::ssize(places_) - 1; id >= 0; --id) {
    const Tensor tensor = graph_.tensors()[id];
    if (!(demanded_[id] || read_by_formula[id]) || written_[id] || tensor.inputs().empty() || emit(tensor)) continue;
    if (!tensor.op().formula) throw InputError("the op {} has no kernel on this device", tensor.op().name);
    is_formula[id] = true;
    for (const Tensor input : tensor.inputs()) read_by_formula[storage_of(input).id()] = true;
  }
  const std::vector<Wait> waits = find_waits(graph_, steps_, places_);
  emit_groups(group_formulas(graph_, uses_, is_formula, demanded_, waits, fuse), emit_formulas);

  order_steps();
  if (arrange) arrange();
  std::vector<Buffer*> outputs;
  for (const NamedTensor& output : graph_.outputs()) outputs.push_back(place(output.tensor).buffer);
  const ArenaSizes sizes = lay_out_arenas(buffers_, order_, outputs, memory_rest_);
  arena_bytes_ = sizes.shared;
  local_bytes_ = sizes.local;
}

void Plan::emit_groups(const std::vector<FormulaGroup>& groups,
                       const std::function<void(const FormulaGroup&)>& emit_formulas) {
  std::unordered_map<int, const FormulaGroup*> writers;
  for (const FormulaGroup& group : groups) {
    for (const Tensor result : group.results) writers[result.id()] = &group;
  }
  std::vector<FormulaGroup> copies;
  for (const auto& [variable, value] : graph_.assignments()) {
    if (uses_.used_once(value) && can_assign_in_place(variable, *writers.at(value.id()), groups)) {
      places_[value.id()] = place(variable);
    } else {
      copies.push_back(copy_group(value, variable));
    }
  }
  for (const FormulaGroup& group : groups) emit_formulas(group);
  for (const FormulaGroup& group : copies) emit_formulas(group);
}

void Plan::order_steps() {
  std::unordered_map<const Buffer*, Step*> writers;
  std::vector<Step*> by_position;
  for (Step& step : steps_) {
    by_position.push_back(&step);
    for (const Place written : step.writes) {
      if (!written.buffer->is_variable()) writers[written.buffer] = &step;
    }
  }
  std::ranges::stable_sort(by_position, {}, [](const Step* step) { return std::pair(step->phase, step->tensor.id()); });

  std::unordered_set<const Step*> entered, ordered;
  const std::function<void(Step*)> visit = [&](Step* step) {
    if (ordered.contains(step)) return;
    if (!entered.insert(step).second) throw Error("the step {} for {} waits for itself", step->kernel, describe(*step));
    bool fixed = std::ranges::none_of(step->writes, [](Place written) { return written.buffer->is_variable(); });
    for (const Place read : step->reads) {
      if (read.buffer->leaf) {
        fixed = fixed && uses_.fixed(read.buffer->leaf);
      } else {
        Step* writer = writers.at(read.buffer);
        visit(writer);
        fixed = fixed && writer->phase == Phase::prepare;
      }
    }
    if (fixed) step->phase = Phase::prepare;
    order_.push_back(step);
    ordered.insert(step);
  };
  for (Step* step : by_position) visit(step);
  std::ranges::stable_sort(order_, {}, &Step::phase);
}

std::string describe(const Step& step) {
  const auto named = [](const std::vector<Place>& places) {
    const auto found = std::ranges::find_if(places, [](Place place) { return place.buffer->is_variable(); });
    return found == places.end() ? std::string() : found->buffer->leaf.name() + " ";
  };
  return named(step.reads) + to_string(step.tensor.shape());
}

}  // namespace tercel
