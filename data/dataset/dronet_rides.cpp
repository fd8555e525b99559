// DroNet's layout: a label file has one row per frame, and the frames are in the numeric order of their names.

#include "core/base/error.h"
#include "data/dataset/layouts.h"
#include "data/image/listing.h"

namespace tercel {
namespace {

// sync_steering.txt is headed "# angle,torque,speed,lat,long,alt". Sets made after it often have a bare column.
CsvTable read_label_rows(const fs::path& file, const std::string& label) {
  std::optional<CsvTable> table =
      CsvTable::read(file, {.key_columns = {"# angle", "#angle", "angle", label},
                            .default_columns = {label},
                            .is_data = [](const CsvRow& row) { return parse_number(row.cells[0]).has_value(); }});
  if (!table) throw InputError("{}:1: expected a row that starts with a number for each frame", file.string());
  return std::move(*table);
}

}  // namespace

void read_dronet_ride(const fs::path& folder, LabelBook& labels, Recordings& out) {
  const fs::path frames = fs::is_directory(folder / "images") ? folder / "images" : folder;
  std::vector<Sample>& samples = out.sequences.emplace_back().samples;
  int frame = 0;
  for (fs::path& image : list_images(frames)) samples.emplace_back(labels.new_sample(std::move(image))).frame = frame++;

  for (const auto& [file_name, name] :
       {std::pair{dronet_collision_file, "collision"}, {dronet_steering_file, "steering"}}) {
    const fs::path file = folder / file_name;
    if (!fs::exists(file)) continue;
    out.offer(name);
    const auto wanted = std::ranges::find(labels.labels(), name, &LabelSpec::name);
    if (wanted == labels.labels().end()) continue;

    const size_t label = wanted - labels.labels().begin();
    const CsvTable table = read_label_rows(file, name);
    if (table.rows().size() != samples.size()) {
      throw InputError("{}: has {} labels, but {} has {} frames", file.string(), table.rows().size(), frames.string(),
                       samples.size());
    }
    const size_t column = table.find_column(name).value_or(table.find_column("angle").value_or(0));
    for (size_t i = 0; i < samples.size(); ++i)
      samples[i].labels[label] = labels.read_cell(label, table, table.rows()[i], column);
  }
}

}  // namespace tercel
