#pragma once

#include "core/cpu/kernels/vector.h"
#include "core/ops/random_key.h"

// Interprets a FormulaProgram a block at a time: each instruction is one vector loop over slots that stay in L1.

namespace tercel::cpu::TERCEL_ISA {

template <Formula formula>
void formula_loop(const float* a, const float* b, int count, float* y) {
  int i = 0;
#pragma GCC unroll 4
  for (; i + lanes <= count; i += lanes) store(y + i, compute(formula, load(a + i), load(b + i)));
  for (; i < count; ++i) y[i] = compute(formula, a[i], b[i]);
}

inline void fill(float* to, float value, int count) {
  for (int i = 0; i < count; ++i) to[i] = value;
}

inline void uniform(uint64_t sample_key, int count, float* y) {
  for (int i = 0; i < count; ++i) y[i] = keyed_uniform(sample_key, i);
}

inline void gather(const float* from, const Spread& spread, int first, int count, float* to) {
  for (int done = 0; done < count;) {
    const int index = first + done;
    const float* source = from + spread.source(index);
    const int run = spread.period == 1 ? spread.repeat : spread.period;
    const int length = least(run - index % run, count - done);
    if (spread.period == 1) {
      fill(to + done, *source, length);
    } else {
      __builtin_memcpy(to + done, source, length * sizeof(float));
    }
    done += length;
  }
}

// Whether the `count` values after a block that starts at `start` are that block's again.
inline bool repeats(const Spread& spread, int start, int block, int count) {
  const int stretch = spread.repeat * spread.period;
  return block % spread.period == 0 && (spread.outer == 1 || start / stretch == (start + block + count - 1) / stretch);
}

inline void formulas(const FormulaProgram& program, const FormulaPointers& pointers, int first, int last,
                     float* scratch) {
  const int slot_size = Kernels::formula_scratch_floats / program.slot_count() / 16 * 16;
  // A block of whole periods lets an operand with one value a channel be gathered just once.
  int block = slot_size;
  for (int i = 0; i < program.operand_count; ++i) {
    const Spread& spread = program.spreads[i];
    if (spread.repeat > 1 && spread.period <= block) block -= block % spread.period;
  }
  const float* slots[FormulaProgram::max_slots];
  for (int slot = 0; slot < program.slot_count(); ++slot) slots[slot] = scratch + slot * slot_size;
  for (int i = 0; i < program.number_count; ++i) {
    fill(scratch + (program.operand_count + i) * slot_size, program.numbers[i], least(block, last - first));
  }
  const bool stores_directly = program.result_count == 1 && program.result_slots[0] == program.slot_count() - 1;

  for (int start = first, count = 0; start < last; start += count) {
    count = least(block, last - start);
    for (int i = 0; i < program.operand_count; ++i) {
      const Spread& spread = program.spreads[i];
      if (spread.repeat == 1) {
        slots[i] = pointers.operands[i] + start;
      } else if (start == first || !repeats(spread, start - block, block, count)) {
        gather(pointers.operands[i], spread, start, count, scratch + i * slot_size);
      }
    }
    for (int i = 0; i < program.instruction_count; ++i) {
      const FormulaProgram::Instruction& instruction = program.instructions[i];
      const bool direct = stores_directly && i == program.instruction_count - 1;
      float* y = direct ? pointers.results[0] + start : scratch + (program.first_instruction_slot() + i) * slot_size;
      with_constant<formula_count>(static_cast<int>(instruction.formula) + 1, [&](auto number) {
        formula_loop<static_cast<Formula>(number - 1)>(slots[instruction.a], slots[instruction.b], count, y);
      });
    }
    for (int i = 0; i < program.result_count && !stores_directly; ++i) {
      __builtin_memcpy(pointers.results[i] + start, slots[program.result_slots[i]], count * sizeof(float));
    }
  }
}

}  // namespace tercel::cpu::TERCEL_ISA
