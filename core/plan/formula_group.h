#pragma once

#include "core/plan/formula_program.h"
#include "core/plan/plan.h"

namespace tercel {

// Element-wise ops of one shape that run as one pass over memory: an activation with its scale and shift, a loss, an
// optimiser's whole update.
struct FormulaGroup {
  FormulaProgram program;
  std::vector<Tensor> operands;
  std::vector<Tensor> results;
  Phase phase = Phase::main;
};

// A group's step, with its reads and writes recorded.
struct FormulaStep {
  FormulaStep(Plan& plan, const FormulaGroup& group);
  FormulaPointers pointers() const;

  Step* step;
  FormulaProgram program;
  std::vector<Place> operands, results;
};

// A step with several results makes each of them wait for all that it reads, whatever the graph says.
struct Wait {
  Tensor read, result;
};

// Groups the tensors marked in `is_formula`. Those marked in `stored` are read by other steps. Without `fuse`, each
// op is its own group.
std::vector<FormulaGroup> group_formulas(const Graph& graph, const Uses& uses, const std::vector<bool>& is_formula,
                                         const std::vector<bool>& stored, const std::vector<Wait>& waits, bool fuse);

FormulaGroup copy_group(Tensor value, Tensor variable);

}  // namespace tercel
