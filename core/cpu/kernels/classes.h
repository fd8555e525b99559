#pragma once

#include "core/cpu/kernels/vector.h"

// The likeliest classes of resized logits. Of equals, the first wins.

namespace tercel::cpu::TERCEL_ISA {

inline void arg_max_row(const float* logits, int pixels, int classes, int32_t* winners) {
  for (int pixel = 0; pixel < pixels; ++pixel, logits += classes) {
    int best = 0;
    float most = logits[0];
    for (int k = 1; k < classes; ++k) {
      best = logits[k] > most ? k : best;
      most = logits[k] > most ? logits[k] : most;
    }
    winners[pixel] = best;
  }
}

// The logits at a cell's corners, and the class that wins at each.
struct Corners {
  const float* logits[4];
  int winners[4];

  TERCEL_PORTABLE bool agree() const {
    return winners[0] == winners[1] && winners[0] == winners[2] && winners[0] == winners[3];
  }

  // Lists the classes that might win inside: those whose best corner is no worse than each winner's worst.
  TERCEL_PORTABLE int list_candidates(int classes, int32_t* list) const {
    const auto extreme = [&](Formula formula, int k) TERCEL_INLINE {
      return compute(formula, compute(formula, logits[0][k], logits[1][k]),
                     compute(formula, logits[2][k], logits[3][k]));
    };
    float floor = -__builtin_inff();
    for (const int winner : winners) floor = compute(Formula::maximum, floor, extreme(Formula::minimum, winner));
    int count = 0;
    for (int k = 0; k < classes; ++k) {
      list[count] = k;
      count += extreme(Formula::maximum, k) < floor ? 0 : 1;
    }
    return count;
  }

  // Lanes are pixels.
  TERCEL_PORTABLE Vec winners_at(float down, Vec across, const int32_t* candidates, int count) const {
    Vec most = splat(-__builtin_inff());
    Ints best{};
    for (int i = 0; i < count; ++i) {
      const int k = candidates[i];
      const float left = logits[0][k] + (logits[2][k] - logits[0][k]) * down;
      const float right = logits[1][k] + (logits[3][k] - logits[1][k]) * down;
      const Vec z = left + (right - left) * across;
      best = z > most ? Ints{} + k : best;
      most = z > most ? z : most;
    }
    return __builtin_convertvector(best, Vec);
  }
};

// Whole vectors are stored, since the next cell overwrites what spills from this one.
inline void classify_cells(const CellRow& shared) {
  const CellRow row = shared;
  const CellRow::Line upper = row.upper, lower = row.lower;
  for (const CellRow::Cell* next = row.first; next != row.last; ++next) {
    const CellRow::Cell cell = *next;
    const int left = cell.low * row.classes, right = cell.high * row.classes;
    const Corners corners{
        {upper.logits + left, upper.logits + right, lower.logits + left, lower.logits + right},
        {upper.winners[cell.low], upper.winners[cell.high], lower.winners[cell.low], lower.winners[cell.high]}};
    const auto fill = [&](const auto& value_at) TERCEL_INLINE {
      for (int x = cell.first; x < cell.first + cell.count; x += lanes) {
        for (int y = 0; y < row.rows; ++y) store(row.result + y * row.width + x, value_at(y, x), row.width - x);
      }
    };
    // A class that wins at all four corners wins between them.
    if (corners.agree()) {
      fill([&](int, int) TERCEL_INLINE { return splat(static_cast<float>(corners.winners[0])); });
      continue;
    }
    const int count = corners.list_candidates(row.classes, row.candidates);
    fill([&](int y, int x)
             TERCEL_INLINE { return corners.winners_at(row.down[y], load(row.across + x), row.candidates, count); });
  }
}

}  // namespace tercel::cpu::TERCEL_ISA
