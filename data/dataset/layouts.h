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

inline constexpr const char* dronet_collision_file = "labels.txt";
inline constexpr const char* dronet_steering_file = "sync_steering.txt";

}  // namespace tercel
