#include "data/dataset/pose_columns.h"

#include "core/base/error.h"
#include "data/pose.h"

namespace tercel {

void complete_pose(const CsvTable& table, const CsvRow& row, const std::string& head, std::span<float> labels) {
  const std::optional<size_t> box_column = table.find_column("x1");
  if (!box_column) {
    std::ranges::fill(labels, NAN);
    return;
  }
  const auto refuse = [&](const std::string& column, std::string_view cause) {
    table.fail(row, table.find_column(column).value_or(*box_column), cause);
  };
  const auto all_given = [&](size_t first) {
    const auto missing = std::ranges::count_if(labels.subspan(first, 4), [](float value) { return std::isnan(value); });
    const auto names = std::span(Pose::column_names).subspan(first - 1, 4);
    if (missing % 4 != 0)
      refuse(names[0], fmt::format("{}, {}, {} and {} go together, and some are missing", names[0], names[1], names[2],
                                   names[3]));
    return missing == 0;
  };
  const bool has_box = all_given(1), has_orientation = all_given(Pose::orientation_label);

  Pose pose = Pose::from_labels(labels);
  if (!table.find_column(head)) pose.confidence = has_box;
  if (pose.found() && !has_box) refuse("x1", "there is an object, and no box");
  if (!pose.found()) {
    // Beside a 0, people fill the other cells with anything.
    if (pose.confidence != 0 && has_box) refuse(head, "the cell is empty, but there is a box");
    std::ranges::fill(labels, NAN);
    labels[0] = pose.confidence;
    return;
  }
  const Box& box = pose.box;
  if (box.x2 <= box.x1 || box.y2 <= box.y1) refuse("x1", "the box is empty; x2 and y2 are its right and bottom edges");
  if (box.x2 <= 1 && box.y2 <= 1) refuse("x1", "the box must be in pixels, not in fractions of the image");
  if (has_orientation) {
    Quaternion& turn = pose.orientation;
    if (std::abs(turn.length() - 1) > 0.05F)
      refuse("qw", fmt::format("the quaternion's length is {:.3g}, and not 1", turn.length()));
    turn = (turn.w < 0 ? Quaternion{-turn.w, -turn.x, -turn.y, -turn.z} : turn).normalised();
  }
  std::ranges::copy(pose.labels(), labels.begin());
}

}  // namespace tercel
