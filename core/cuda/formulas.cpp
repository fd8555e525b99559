// Steps for groups of element-wise ops.

#include <array>

#include "core/cuda/lowering.h"
#include "core/plan/formula_group.h"

namespace tercel::cuda {
namespace {

// Each value takes the first row whose last reader has run.
template <class Rows>
Rows assign_rows(const FormulaProgram& program) {
  const int first = program.first_instruction_slot();
  std::array<int, FormulaProgram::max_slots> last_reader{};
  for (int slot = first; slot < program.slot_count(); ++slot)
    last_reader[program.instructions[slot - first].a] = last_reader[program.instructions[slot - first].b] = slot;
  for (int k = 0; k < program.result_count; ++k) last_reader[program.result_slots[k]] = program.slot_count();

  Rows rows{};
  std::vector<int> free_from;
  for (int slot = 0; slot < program.slot_count(); ++slot) {
    rows.of_slot[slot] = Rows::none;
    if (slot >= program.operand_count && slot < first) continue;
    const auto row = std::ranges::find_if(free_from, [&](int reader) { return reader <= slot; }) - free_from.begin();
    if (row == std::ssize(free_from)) free_from.emplace_back();
    free_from[row] = last_reader[slot];
    rows.of_slot[slot] = static_cast<uint8_t>(row);
  }
  rows.count = static_cast<int>(free_from.size());
  return rows;
}

}  // namespace

void emit_formulas(Lowering& lowering, const FormulaGroup& group) {
  const FormulaStep fused(lowering.plan, group);
  const int multiprocessors = lowering.machine.traits().multiprocessors;
  lowering.define_packed(*fused.step, group.program.size, [=](auto width) {
    using Body = FormulaBody<width>;
    // Threads take several packs each once that leaves enough blocks to fill the GPU a few times over.
    const int packs = fused.program.size / width, enough_blocks = 3 * multiprocessors * Body::resident_blocks;
    const int packs_per_block = Body::threads * std::clamp(packs / (enough_blocks * Body::threads), 1, 4);
    return Body{divide_up(packs, packs_per_block), packs_per_block, assign_rows<typename Body::Rows>(fused.program),
                fused.program, fused.pointers()};
  });
}

}  // namespace tercel::cuda
