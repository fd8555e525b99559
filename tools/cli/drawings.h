#pragma once

#include "deploy/predict/predictor.h"

// The pictures that `predict` writes.

namespace tercel::cli {

struct InputImage {
  fs::path file;
  fs::path name;       // for what is written of it: its path under the folder that was given, with no ending
  bool named = false;  // a bad file in a folder is left out, but one that was asked for by name is an error
};

// The images, and those under the folders. No two get the same name.
std::vector<InputImage> list_inputs(const std::vector<std::string>& inputs);

// Writes to --out, which is a folder, or for a single image may be a .png or .jpg file.
class Drawings {
 public:
  static bool takes(const fs::path& out);
  // Refuses to replace anything unless `force` is set.
  Drawings(fs::path out, size_t images, bool force);

  bool is_folder() const { return !has_picture_ending(out_); }
  // As the one file, or in that subfolder.
  void write(const InputImage& input, const char* subfolder, const ImageView& picture) const;
  // The frame with its mask and its pose on it. A folder also gets the mask and a copy of the image, which makes it
  // a data set.
  void write_outputs(const InputImage& input, const Predictor& predictor, std::span<const OutputMap> outputs) const;
  void write_classes(const std::vector<Head>& heads) const;

 private:
  static bool has_picture_ending(const fs::path& path);
  fs::path place(const InputImage& input, const char* subfolder, const std::string& ending) const;

  fs::path out_;
};

}  // namespace tercel::cli
