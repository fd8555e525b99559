#pragma once

#include <span>

#include "data/csv/csv_table.h"

namespace tercel {

// Checks the ten labels of a Pose that were read from a row. It normalises the quaternion, with qw at least 0, and
// unless the table has a column of the head's own name it sets whether there is an object by whether there is a box.
void complete_pose(const CsvTable& table, const CsvRow& row, const std::string& head, std::span<float> labels);

}  // namespace tercel
