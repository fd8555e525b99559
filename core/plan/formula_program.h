#pragma once

#include "core/ops/formulas.h"
#include "core/passes/spread.h"

namespace tercel {

// Fused element-wise ops, as plain data that a kernel on any device interprets. Values have numbered slots: the
// operands first, then the numbers, then one for each instruction. Results are stored only after every operand of
// that element has been loaded, so a result may share the memory of an operand.
struct FormulaProgram {
  // Enough for an Adam update with clipping and both kinds of decay; longer chains are cut.
  static constexpr int max_slots = 48;
  static constexpr int max_operands = 12;
  static constexpr int max_results = 6;

  struct Instruction {
    Formula formula;
    uint8_t a, b;
  };

  int size = 0;  // in elements
  int operand_count = 0;
  int number_count = 0;
  int instruction_count = 0;
  int result_count = 0;
  Spread spreads[max_operands];
  float numbers[max_slots] = {};
  Instruction instructions[max_slots] = {};
  uint8_t result_slots[max_results] = {};

  TERCEL_PORTABLE int first_instruction_slot() const { return operand_count + number_count; }
  TERCEL_PORTABLE int slot_count() const { return first_instruction_slot() + instruction_count; }
};

struct FormulaPointers {
  const float* operands[FormulaProgram::max_operands];
  float* results[FormulaProgram::max_results];
};

}  // namespace tercel
