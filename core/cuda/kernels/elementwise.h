#pragma once

#include "core/cuda/kernels/body.h"
#include "core/plan/bodies.h"
#include "core/plan/formula_program.h"

namespace tercel::cuda {

// Interprets a FormulaProgram. Every thread follows the same instructions, so they never diverge.
template <int width>
struct FormulaBody {
  using Value = Pack<width>;

  int count;
  FormulaProgram program;
  FormulaPointers pointers;

  TERCEL_PORTABLE void operator()(int i) const {
    Value slots[FormulaProgram::max_slots];
    int slot = 0;
    for (int k = 0; k < program.operand_count; ++k) slots[slot++] = operand(k, i * width);
    TERCEL_UNROLL_BY(1)
    for (int k = 0; k < program.number_count; ++k)
      slots[slot++] = Value::generate([&](int) { return program.numbers[k]; });
    for (int k = 0; k < program.instruction_count; ++k) {
      const FormulaProgram::Instruction instruction = program.instructions[k];
      const Value a = slots[instruction.a], b = slots[instruction.b];
      slots[slot++] = Value::generate([&](int lane) { return compute(instruction.formula, a[lane], b[lane]); });
    }
    TERCEL_UNROLL_BY(1)
    for (int k = 0; k < program.result_count; ++k)
      slots[program.result_slots[k]].store(pointers.results[k] + i * width);
  }

  TERCEL_PORTABLE Value operand(int index, int first) const {
    const Spread spread = program.spreads[index];
    const float* from = pointers.operands[index];
    if (spread.repeat == 1 || spread.period % width == 0) return Value::load(from + spread.source(first));
    if (spread.outer == 1 && spread.period == 1) return Value::generate([value = *from](int) { return value; });
    return Value::generate([&](int lane) { return from[spread.source(first + lane)]; });
  }
};

// `factors` holds a scale for each channel, then an offset for each.
struct PixelsBody {
  int count, channels;
  const uint8_t* x;
  const float* factors;
  float* y;

  TERCEL_PORTABLE void operator()(int i) const {
    y[i] = static_cast<float>(x[i]) * factors[i % channels] + factors[channels + i % channels];
  }
};

// Operands for timing a library's algorithms.
struct NoiseBody {
  int count;
  float* y;

  TERCEL_PORTABLE void operator()(int i) const { y[i] = unit_float(mix(0, i)) - 0.5F; }
};

// One of the bodies that the CPU runs too.
template <class Body>
struct SharedBody {
  int count;
  Body body;
  BodyPointers pointers;

  TERCEL_PORTABLE void operator()(int i) const { body(pointers, i); }
};

}  // namespace tercel::cuda
