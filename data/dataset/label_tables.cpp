// Layouts in which each row of a table names its image: the native labels.csv, and Udacity's driving_log.csv.

#include "core/base/error.h"
#include "data/dataset/image_locator.h"
#include "data/dataset/layouts.h"
#include "data/dataset/mask_coding.h"
#include "data/dataset/pose_columns.h"
#include "data/image/listing.h"
#include "data/pose.h"

namespace tercel {
namespace {

struct Columns {
  size_t image = 0;
  std::optional<size_t> sequence;
  std::optional<size_t> time;
  std::vector<size_t> side_cameras;

  bool holds_label(size_t column) const {
    return column != image && column != sequence && column != time && !std::ranges::contains(side_cameras, column);
  }
};

std::optional<CsvTable> read_table(const fs::path& file) {
  const CsvShape native = {.key_columns = {"image"}, .log_column = "sent.forward"};
  const CsvShape udacity = {.key_columns = {"center"},
                            .default_columns = {"center", "left", "right", "steering", "throttle", "brake", "speed"},
                            .is_data = [](const CsvRow& row) { return has_image_ending(row.cells[0]); }};
  std::optional<CsvTable> table = CsvTable::read(file, native);
  if (table || file.filename() == "labels.csv") return table;
  return CsvTable::read(file, udacity);
}

std::optional<Columns> find_columns(const CsvTable& table) {
  Columns columns{.sequence = table.find_column("sequence"), .time = table.find_column("time")};
  std::optional<size_t> image = table.find_column("image");
  if (!image) {
    image = table.find_column("center");
    for (const char* side : {"left", "right"}) {
      if (const auto camera = table.find_column(side)) columns.side_cameras.push_back(*camera);
    }
  }
  if (!image) return std::nullopt;
  columns.image = *image;
  return columns;
}

// In the order in which the sequences first appear, and each by time.
std::vector<std::vector<const CsvRow*>> rows_by_sequence(const CsvTable& table, const Columns& columns) {
  std::map<std::string, size_t> sequence_ids;
  std::vector<std::multimap<double, const CsvRow*>> by_time;
  for (const CsvRow& row : table.rows()) {
    for (const std::optional<size_t> column : {columns.sequence, columns.time}) {
      if (column && row.cells[*column].empty()) table.fail(row, *column, "the cell is empty");
    }
    const std::string name = columns.sequence ? lower_case(row.cells[*columns.sequence]) : "";
    const auto [id, added] = sequence_ids.try_emplace(name, by_time.size());
    if (added) by_time.emplace_back();
    by_time[id->second].emplace(columns.time ? table.number(row, *columns.time) : row.line, &row);
  }
  std::vector<std::vector<const CsvRow*>> sequences(by_time.size());
  for (size_t i = 0; i < by_time.size(); ++i) {
    for (const auto& [time, row] : by_time[i]) sequences[i].push_back(row);
  }
  return sequences;
}

// Each row's frame number. A pause of several frames' time, as where rows were deleted, skips a number.
std::vector<int> frame_numbers(const CsvTable& table, const Columns& columns, const std::vector<const CsvRow*>& rows) {
  constexpr double longest_step = 4;  // in usual steps; a recorder that drops a frame or two makes no gap
  std::vector<double> steps(rows.size());
  for (size_t i = 1; columns.time && i < rows.size(); ++i)
    steps[i] = table.number(*rows[i], *columns.time) - table.number(*rows[i - 1], *columns.time);
  std::vector<double> sorted = steps;
  std::ranges::sort(sorted);
  const double usual = sorted[sorted.size() / 2];
  std::vector<int> numbers(rows.size());
  for (size_t i = 1; i < rows.size(); ++i)
    numbers[i] = numbers[i - 1] + (usual > 0 && steps[i] > longest_step * usual ? 2 : 1);
  return numbers;
}

}  // namespace

void read_label_table(const fs::path& file, LabelBook& labels, Recordings& out) {
  const std::optional<CsvTable> table = read_table(file);
  const std::optional<Columns> columns = table ? find_columns(*table) : std::nullopt;
  if (!table || !columns) {
    throw InputError("{}:1: expected a header with an 'image' column, or a Udacity driving log", file.string());
  }
  if (table->rows().empty()) throw InputError("{}: there are no rows under the header", file.string());

  if (table->torn()) out.skipped.push_back({file, "its last row is cut short, and is left out"});

  for (size_t column = 0; column < table->columns().size(); ++column) {
    if (columns->holds_label(column) && !table->columns()[column].empty()) out.offer(table->columns()[column]);
  }
  std::vector<std::pair<size_t, size_t>> label_columns;
  for (size_t label = 0; label < labels.labels().size(); ++label) {
    const std::optional<size_t> column = table->find_column(labels.labels()[label].name);
    if (column && columns->holds_label(*column)) label_columns.emplace_back(label, *column);
  }

  ImageLocator locator(file.parent_path());
  const std::optional<size_t> object = find_kind(labels.labels(), LabelSpec::Kind::object);
  const size_t first = out.sequences.size();
  for (const std::vector<const CsvRow*>& rows : rows_by_sequence(*table, *columns)) {
    Sequence& sequence = out.sequences.emplace_back();
    const std::vector<int> frames = frame_numbers(*table, *columns, rows);
    for (const CsvRow* row : rows) {
      const std::string& image = row->cells[columns->image];
      if (!has_image_ending(image)) {
        table->fail(*row, columns->image, fmt::format("expected a .jpg, .png or .bmp file, found '{}'", image));
      }
      Sample& sample = sequence.samples.emplace_back(labels.new_sample(locator.locate(image)));
      sample.frame = frames[sequence.samples.size() - 1];
      for (const auto& [label, column] : label_columns) {
        if (label != labels.mask_label()) {
          sample.labels[label] = labels.read_cell(label, *table, *row, column);
        } else if (!row->cells[column].empty()) {
          sample.mask = locator.locate(row->cells[column]);
          sample.labels[label] = 1;
        }
      }
      if (object) {
        complete_pose(*table, *row, labels.labels()[*object].name,
                      std::span(sample.labels).subspan(*object, Pose::label_count));
      }
    }
  }
  if (labels.mask_label()) code_masks(ValueNames::near(fs::absolute(file).parent_path()), first, labels, out);
}

}  // namespace tercel
