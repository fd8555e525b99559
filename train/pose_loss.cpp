#include "train/pose_loss.h"

#include "layers/losses.h"

namespace tercel {
namespace {

Tensor part(Tensor x, int64_t first, int64_t count = 1) { return slice(x, -1, first, first + count); }

Tensor known(Tensor labels) { return equal(labels, labels); }

// Along one axis of the grid, how far the box's centre lies past the start of each cell: [batch, cells, 1].
Tensor past_cell_starts(Tensor from, Tensor to, int64_t length, const std::vector<double>& starts) {
  const auto size = static_cast<double>(length);
  const Tensor centre = minimum(maximum((from + to) * (size / 2), 0), size - 1e-3);
  return centre - from.graph().constant({std::ssize(starts), 1}, starts);
}

Tensor within_cell(Tensor past_start) { return less(past_start, 1) - less(past_start, 0); }

// Of unit quaternions t, the nearest to q has the largest dot product with it: |t - q|^2 = 1 + |q|^2 - 2 t.q.
Tensor orientation_loss(Tensor predicted, Tensor truth, Head::Symmetry symmetry) {
  const auto dot = [&](Tensor other) { return sum(predicted * other, {-1}); };
  const auto either_sign = [](Tensor value) { return maximum(value, -value); };
  Tensor nearest = symmetry == Head::Symmetry::none ? dot(truth) : either_sign(dot(truth));
  if (symmetry == Head::Symmetry::half_turn) {
    const Tensor turned = concat({-part(truth, 3), part(truth, 2), -part(truth, 1), part(truth, 0)});
    nearest = maximum(nearest, either_sign(dot(turned)));
  }
  return dot(predicted) + 1 - nearest * 2;
}

}  // namespace

Tensor pose_loss(Tensor grid, Tensor labels, Head::Symmetry symmetry) {
  const int64_t batch = grid.dim(0), rows = grid.dim(1), columns = grid.dim(2);
  std::vector<double> cell_rows, cell_columns;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      cell_rows.push_back(static_cast<double>(row));
      cell_columns.push_back(static_cast<double>(column));
    }
  }
  const Tensor cells = reshape(grid, {batch, rows * columns, Head::pose_channels});
  const Tensor given = reshape(labels, {batch, 1, labels.dim(1)});
  const Tensor truth = gate(given, known(given));
  const Tensor present = part(truth, 0);
  const Tensor x1 = part(truth, 1), y1 = part(truth, 2), x2 = part(truth, 3), y2 = part(truth, 4);

  const Tensor down = past_cell_starts(y1, y2, rows, cell_rows);
  const Tensor across = past_cell_starts(x1, x2, columns, cell_columns);
  const Tensor true_cell = within_cell(down) * within_cell(across) * present;
  const auto at_true_cell = [&](Tensor values) { return sum(values * true_cell, {1}); };
  const Tensor predicted = at_true_cell(cells);

  // All four terms of the box are in cells.
  const Tensor box = concat({y2 - y1, x2 - x1, at_true_cell(down), at_true_cell(across)});
  const Tensor to_cells = grid.graph().constant({4}, {static_cast<double>(rows), static_cast<double>(columns), 1, 1});
  const Tensor of_object =
      sum(square((sigmoid(part(predicted, 0, 4)) - box) * to_cells), {-1}) +
      orientation_loss(part(predicted, 5, 4), part(truth, 5, 4), symmetry) * known(part(given, 5)) +
      squared_error(part(predicted, 9), part(given, 9));
  const Tensor of_confidence = sum(binary_cross_entropy(part(cells, 4), true_cell), {1});
  return reshape(of_confidence * known(part(given, 0)) + of_object * present, {batch, 1});
}

}  // namespace tercel
