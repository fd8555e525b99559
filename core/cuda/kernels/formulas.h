#pragma once

#include <utility>

#include "core/cuda/kernels/body.h"
#include "core/plan/formula_program.h"

namespace tercel::cuda {

// Interprets a FormulaProgram. Every thread follows the same instructions, so they never diverge. Registers cannot be
// indexed, and a thread's own memory would spill from the cache, so values live in rows of shared memory, in which each
// thread has a column.
template <int width>
struct FormulaBody {
  static constexpr int threads = 128;
  static constexpr int resident_blocks = 8;
  using Value = Pack<width>;

  // The row of each slot. Slots whose lives do not overlap share one, and numbers have none.
  struct Rows {
    static constexpr uint8_t none = 255;

    int count;
    uint8_t of_slot[FormulaProgram::max_slots];
  };

  int blocks, packs_per_block;
  Rows rows;
  FormulaProgram program;
  FormulaPointers pointers;

  TERCEL_PORTABLE int shared_bytes() const { return rows.count * threads * static_cast<int>(sizeof(Value)); }

  template <class Team>
  TERCEL_PORTABLE void operator()(const Team& team, int block, float* shared) const {
    const int first = block * packs_per_block;
    team.for_each(least(packs_per_block, program.size / width - first),
                  [&](unsigned i) { run((first + i) * width, reinterpret_cast<Value*>(shared) + i % threads); });
  }

  TERCEL_PORTABLE void run(int at, Value* column) const {
    const auto row = [&](int slot) -> Value& { return column[rows.of_slot[slot] * threads]; };
    const auto value = [&](int slot) {
      if (rows.of_slot[slot] != Rows::none) return row(slot);
      return Value::generate([number = program.numbers[slot - program.operand_count]](int) { return number; });
    };
    // In pairs, so that two loads wait together.
    TERCEL_UNROLL_BY(1)
    for (int k = 0; k < program.operand_count; k += 2) {
      const bool paired = k + 1 < program.operand_count;
      const Value one = operand(k, at), other = paired ? operand(k + 1, at) : Value{};
      row(k) = one;
      if (paired) row(k + 1) = other;
    }
    TERCEL_UNROLL_BY(1)
    for (int k = 0; k < program.instruction_count; ++k) {
      const FormulaProgram::Instruction instruction = program.instructions[k];
      row(program.first_instruction_slot() + k) = apply(instruction.formula, value(instruction.a), value(instruction.b),
                                                        std::make_integer_sequence<int, formula_count>());
    }
    TERCEL_UNROLL_BY(1)
    for (int k = 0; k < program.result_count; ++k) value(program.result_slots[k]).store(pointers.results[k] + at);
  }

  // It branches once for all the lanes.
  template <int... known>
  static TERCEL_PORTABLE Value apply(Formula formula, Value a, Value b, std::integer_sequence<int, known...> /*all*/) {
    Value result{};
    const auto try_one = [&](Formula one) {
      if (formula == one) result = Value::generate([&](int lane) { return compute(one, a[lane], b[lane]); });
      return formula == one;
    };
    static_cast<void>((try_one(static_cast<Formula>(known)) || ...));
    return result;
  }

  TERCEL_PORTABLE Value operand(int index, int first) const {
    const Spread spread = program.spreads[index];
    const float* from = pointers.operands[index];
    if (spread.repeat == 1 || spread.period % width == 0) return Value::load(from + spread.source(first));
    if (spread.outer == 1 && spread.period == 1) return Value::generate([value = *from](int) { return value; });
    return Value::generate([&](int lane) { return from[spread.source(first + lane)]; });
  }
};

}  // namespace tercel::cuda
