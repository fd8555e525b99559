#include "data/dataset/layouts.h"

#include <optional>
#include <span>

#include "core/base/error.h"
#include "data/image/listing.h"

namespace tercel {
namespace {

// Deeper than any data set, so it stops a link that leads back up the tree.
constexpr int max_depth = 16;

bool has_file(const fs::path& folder, const char* name) {
  std::error_code unreachable;
  return fs::is_regular_file(folder / name, unreachable);
}

std::optional<fs::path> label_table_in(const fs::path& folder) {
  for (const char* name : {"labels.csv", "driving_log.csv"}) {
    if (has_file(folder, name)) return folder / name;
  }
  return std::nullopt;
}

bool is_dronet_ride(const fs::path& folder) {
  return has_file(folder, dronet_collision_file) || has_file(folder, dronet_steering_file);
}

std::vector<fs::path> subfolders(const fs::path& folder, int depth) {
  if (depth > max_depth)
    throw InputError("{}: more than {} folders deep; is a link leading back?", folder.string(), max_depth);
  return list_folders(folder);
}

bool holds_label_files(const fs::path& folder, int depth) {
  return label_table_in(folder) || is_dronet_ride(folder) || is_mask_layout(folder) || is_cifar_folder(folder) ||
         std::ranges::any_of(subfolders(folder, depth),
                             [&](const auto& sub) { return holds_label_files(sub, depth + 1); });
}

std::vector<fs::path> images_under(const fs::path& folder, int depth) {
  std::vector<fs::path> images = list_images(folder);
  for (const fs::path& sub : subfolders(folder, depth)) {
    std::ranges::move(images_under(sub, depth + 1), std::back_inserter(images));
  }
  return images;
}

bool lies_under(const fs::path& file, const fs::path& folder) {
  return file.lexically_normal().string().starts_with((folder / "").lexically_normal().string());
}

// For one label file that lies beside train/ and val/ and names the images in both.
void place_by_image_folder(std::vector<Sequence>& sequences, size_t first, const fs::path& validation) {
  const auto trains = [&](const Sample& sample) { return !lies_under(sample.image, validation); };
  const auto all_train = [&](const Sequence& sequence) { return std::ranges::all_of(sequence.samples, trains); };
  if (std::all_of(sequences.begin() + first, sequences.end(), all_train)) return;
  for (size_t i = first, end = sequences.size(); i < end; ++i) {
    std::vector<Sample>& samples = sequences[i].samples;
    const auto held_out = std::stable_partition(samples.begin(), samples.end(), trains);
    Sequence moved{{held_out, samples.end()}, Sequence::Placement::validation};
    samples.erase(held_out, samples.end());
    sequences[i].placement = Sequence::Placement::train;
    sequences.push_back(std::move(moved));
  }
}

void read_table_folder(const fs::path& table, const GivenSplit& given, LabelBook& labels, Recordings& out) {
  const fs::path folder = table.parent_path();
  const size_t first = out.sequences.size();
  read_label_table(table, labels, out);
  const auto has_masks = [](const Sequence& sequence) {
    return std::ranges::any_of(sequence.samples, [](const Sample& sample) { return !sample.mask.empty(); });
  };
  const bool wants_only_masks = labels.mask_label() && labels.labels().size() == 1;
  if (wants_only_masks && is_mask_layout(folder) &&
      std::ranges::none_of(std::span(out.sequences).subspan(first), has_masks)) {
    // The table is for another task.
    out.sequences.resize(first);
    return read_mask_layout(folder, labels, out);
  }
  const GivenSplit split =
      fs::is_directory(folder / cityscapes_images) ? GivenSplit(list_folders(folder / cityscapes_images)) : given;
  if (split.train && split.validation) place_by_image_folder(out.sequences, first, *split.validation);
}

void read_folder(const fs::path& folder, int depth, LabelBook& labels, Recordings& out) {
  const std::vector<fs::path> folders = subfolders(folder, depth);
  const GivenSplit given(folders);
  const auto read_side = [&](const fs::path& side, Sequence::Placement placement) {
    const size_t first = out.sequences.size();
    read_folder(side, depth + 1, labels, out);
    if (out.sequences.size() == first) throw InputError("{}: no labelled images here", side.string());
    for (size_t i = first; i < out.sequences.size(); ++i) out.sequences[i].placement = placement;
  };

  if (const std::optional<fs::path> table = label_table_in(folder)) {
    read_table_folder(*table, given, labels, out);
  } else if (is_mask_layout(folder) && (labels.mask_label() || !is_dronet_ride(folder))) {
    read_mask_layout(folder, labels, out);
  } else if (is_cifar_folder(folder)) {
    read_cifar_folder(folder, labels, out);
  } else if (is_dronet_ride(folder)) {
    read_dronet_ride(folder, labels, out);
  } else if (given.train && given.validation) {
    read_side(*given.train, Sequence::Placement::train);
    read_side(*given.validation, Sequence::Placement::validation);
  } else if (given.train && given.test) {
    read_folder(*given.train, depth + 1, labels, out);  // a test set is for the very end, so it chooses no checkpoint
  } else {
    const bool labelled_by_files = holds_label_files(folder, depth);
    for (const fs::path& sub : folders) {
      if (labelled_by_files && holds_label_files(sub, depth + 1)) {
        read_folder(sub, depth + 1, labels, out);
      } else if (const std::vector<fs::path> images = images_under(sub, depth + 1); images.empty()) {
        continue;
      } else if (labelled_by_files) {
        out.skipped.push_back({sub, "a folder of images with no label file"});
      } else {
        read_class_folder(sub, images, labels, out);
      }
    }
  }
}

}  // namespace

GivenSplit::GivenSplit(const std::vector<fs::path>& folders) {
  for (const fs::path& folder : folders) {
    const std::string name = lower_case(folder.filename().string());
    if (name == "train" || name == "training") train = folder;
    if (name == "val" || name == "valid" || name == "validation") validation = folder;
    if (name == "test" || name == "testing") test = folder;
  }
}

Recordings read_recordings(const fs::path& path, LabelBook& labels) {
  Recordings recordings;
  std::error_code error;
  if (fs::is_directory(path, error)) {
    read_folder(path, 0, labels, recordings);
  } else if (error) {
    throw InputError("{}: {}", path.string(), error.message());
  } else if (path.filename() == dronet_collision_file || path.filename() == dronet_steering_file) {
    read_dronet_ride(path.has_parent_path() ? path.parent_path() : ".", labels, recordings);
  } else if (path.extension() == ".bin") {
    read_cifar_file(path, labels, recordings);
  } else {
    read_label_table(path, labels, recordings);
  }
  if (recordings.sequences.empty()) {
    throw InputError(
        "{}: no labelled images here; expected labels.csv, driving_log.csv, {}, {}, images/ beside masks/, or a folder "
        "per class",
        path.string(), dronet_collision_file, dronet_steering_file);
  }
  return recordings;
}

}  // namespace tercel
