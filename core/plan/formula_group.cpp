#include "core/plan/formula_group.h"

#include <map>
#include <numeric>

namespace tercel {
namespace {

using Tensors = std::vector<Tensor>;

int position(const Tensors& list, Tensor tensor) {
  const auto found = std::ranges::find_if(list, [&](Tensor other) { return other.same_as(tensor); });
  return found == list.end() ? -1 : static_cast<int>(found - list.begin());
}

bool is_number(Tensor tensor) { return tensor.is("constant") && tensor.size() == 1; }

// What a run of ops takes from outside itself, and what others take from it.
struct Boundary {
  Tensors operands, numbers, results;

  bool fits(size_t instructions) const {
    return operands.size() <= FormulaProgram::max_operands && results.size() <= FormulaProgram::max_results &&
           operands.size() + numbers.size() + instructions <= FormulaProgram::max_slots;
  }
};

class Grouper {
 public:
  Grouper(const Graph& graph, const Uses& uses, const std::vector<bool>& is_formula, const std::vector<bool>& stored)
      : graph_(graph), uses_(uses), is_formula_(is_formula), stored_(stored), heights_(stored.size()) {}

  std::vector<FormulaGroup> groups(const std::vector<Wait>& waits, bool fuse) {
    find_heights(waits, fuse);
    std::vector<FormulaGroup> groups;
    for (const auto& [root, members] : connected_runs()) {
      for (auto first = members.begin(); first != members.end();) {
        auto last = first + std::min<ptrdiff_t>(members.end() - first, FormulaProgram::max_slots);
        while (!boundary({first, last}).fits(last - first)) --last;
        groups.push_back(compile({first, last}));
        first = last;
      }
    }
    return groups;
  }

 private:
  bool joins(Tensor input, Tensor reader) const {
    return is_formula_[input.id()] && is_formula_[reader.id()] && input.shape() == reader.shape() &&
           uses_.fixed(input) == uses_.fixed(reader);
  }

  // A tensor's height is the most kernel boundaries between it and a result. Ops join only at equal height, so no
  // path can leave a group and come back into it.
  void find_heights(const std::vector<Wait>& waits, bool fuse) {
    const auto is_unmet = [&](const Wait& wait) { return heights_[wait.read.id()] <= heights_[wait.result.id()]; };
    // A sweep settles one more wait of every path, at least.
    for (size_t sweep = 0; sweep <= waits.size(); ++sweep) {
      for (auto id = std::ssize(heights_) - 1; id >= 0; --id) {
        const Tensor tensor = graph_.tensors()[id];
        for (const Tensor reader : uses_.readers(tensor))
          heights_[id] = std::max(heights_[id], heights_[reader.id()] + (fuse && joins(tensor, reader) ? 0 : 1));
      }
      if (std::ranges::none_of(waits, is_unmet)) return;
      for (const Wait& wait : waits) {
        if (is_unmet(wait)) heights_[wait.read.id()] = heights_[wait.result.id()] + 1;
      }
    }
  }

  std::map<int, Tensors> connected_runs() {
    std::vector<int> roots(heights_.size());
    std::iota(roots.begin(), roots.end(), 0);
    const auto root_of = [&](int id) {
      while (roots[id] != id) id = roots[id] = roots[roots[id]];
      return id;
    };
    for (auto id = std::ssize(heights_) - 1; id >= 0; --id) {
      const Tensor tensor = graph_.tensors()[id];
      for (const Tensor reader : uses_.readers(tensor)) {
        if (heights_[reader.id()] == heights_[id]) roots[root_of(reader.id())] = root_of(tensor.id());
      }
    }
    std::map<int, Tensors> runs;
    for (const Tensor tensor : graph_.tensors()) {
      if (is_formula_[tensor.id()]) runs[root_of(tensor.id())].push_back(tensor);
    }
    return runs;
  }

  bool read_outside(Tensor tensor, const Tensors& members) const {
    return std::ranges::any_of(uses_.readers(tensor), [&](Tensor reader) {
      if (!storage_of(reader).same_as(reader)) return read_outside(reader, {});
      return is_formula_[reader.id()] && position(members, reader) < 0;
    });
  }

  Boundary boundary(const Tensors& members) const {
    Boundary edge;
    for (const Tensor member : members) {
      for (const Tensor input : member.inputs()) {
        Tensors& list = is_number(input) ? edge.numbers : edge.operands;
        if (position(members, input) < 0 && position(list, input) < 0) list.push_back(input);
      }
      if (stored_[member.id()] || read_outside(member, members)) edge.results.push_back(member);
    }
    return edge;
  }

  FormulaGroup compile(const Tensors& members) const {
    const Boundary edge = boundary(members);
    FormulaGroup group{.operands = edge.operands,
                       .results = edge.results,
                       .phase = heights_[members[0].id()] == 0 ? Phase::update : Phase::main};
    FormulaProgram& program = group.program;
    program.size = static_cast<int>(members[0].size());
    std::map<int, uint8_t> slots;
    for (const Tensor operand : edge.operands) {
      slots[operand.id()] = program.slot_count();
      program.spreads[program.operand_count++] = spread_of(operand.shape(), members[0].shape());
    }
    for (const Tensor number : edge.numbers) {
      slots[number.id()] = program.slot_count();
      program.numbers[program.number_count++] = static_cast<float>(number.attributes().real("values"));
    }
    for (const Tensor member : members) {
      const FormulaProgram::Instruction instruction{member.op().formula.value_or(Formula::identity),
                                                    slots.at(member.inputs().front().id()),
                                                    slots.at(member.inputs().back().id())};
      const bool renames =
          instruction.formula == Formula::identity && instruction.a >= program.first_instruction_slot();
      slots[member.id()] = renames ? instruction.a : program.slot_count();
      if (!renames) program.instructions[program.instruction_count++] = instruction;
    }
    for (const Tensor result : edge.results) program.result_slots[program.result_count++] = slots.at(result.id());
    return group;
  }

  const Graph& graph_;
  const Uses& uses_;
  const std::vector<bool>& is_formula_;
  const std::vector<bool>& stored_;
  std::vector<int> heights_;
};

}  // namespace

std::vector<FormulaGroup> group_formulas(const Graph& graph, const Uses& uses, const std::vector<bool>& is_formula,
                                         const std::vector<bool>& stored, const std::vector<Wait>& waits, bool fuse) {
  return Grouper(graph, uses, is_formula, stored).groups(waits, fuse);
}

FormulaGroup copy_group(Tensor value, Tensor variable) {
  return {.program = {.size = static_cast<int>(value.size()),
                      .operand_count = 1,
                      .instruction_count = 1,
                      .result_count = 1,
                      .instructions = {{Formula::identity, 0, 0}},
                      .result_slots = {1}},
          .operands = {value},
          .results = {variable},
          .phase = Phase::copy};
}

FormulaStep::FormulaStep(Plan& plan, const FormulaGroup& group)
    : step(&plan.add_step("formulas", group.results.front())), program(group.program) {
  step->phase = group.phase;
  for (const Tensor operand : group.operands) operands.push_back(step->read(operand));
  for (const Tensor result : group.results) results.push_back(step->write(result));
}

FormulaPointers FormulaStep::pointers() const {
  FormulaPointers pointers{};
  for (size_t i = 0; i < operands.size(); ++i) pointers.operands[i] = operands[i].data();
  for (size_t i = 0; i < results.size(); ++i) pointers.results[i] = results[i].data();
  return pointers;
}

}  // namespace tercel
