#pragma once

#include "data/dataset/label_book.h"
#include "data/dataset/recordings.h"

namespace tercel {

// Reads a label file or a folder, whose layout it recognises from the files in it.
Recordings read_recordings(const fs::path& path, LabelBook& labels);

// The readers of the layouts. Each adds what it finds to `out`.

// A labels.csv or a Udacity driving log, whatever the file is called.
void read_label_table(const fs::path& file, LabelBook& labels, Recordings& out);
// A folder with DroNet's labels.txt, its sync_steering.txt or both.
void read_dronet_ride(const fs::path& folder, LabelBook& labels, Recordings& out);
// Images that lie in a folder named after their class, or deeper.
void read_class_folder(const fs::path& folder, const std::vector<fs::path>& images, LabelBook& labels, Recordings& out);
// images/ beside masks/, Pascal VOC or Cityscapes.
bool is_mask_layout(const fs::path& folder);
void read_mask_layout(const fs::path& folder, LabelBook& labels, Recordings& out);
// CIFAR-10's binary files. Its test images are for validation.
bool is_cifar_folder(const fs::path& folder);
void read_cifar_folder(const fs::path& folder, LabelBook& labels, Recordings& out);
void read_cifar_file(const fs::path& file, LabelBook& labels, Recordings& out);

// The subfolders by which a data set's makers split it.
struct GivenSplit {
  std::optional<fs::path> train, validation, test;

  explicit GivenSplit(const std::vector<fs::path>& folders);
};

inline constexpr const char* cityscapes_images = "leftImg8bit";
inline constexpr const char* dronet_collision_file = "labels.txt";
inline constexpr const char* dronet_steering_file = "sync_steering.txt";

}  // namespace tercel
