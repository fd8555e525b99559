#pragma once

#include "core/io/model.h"

namespace tercel {

// What a MobileNet was trained with, which its tensors do not show.
struct MobileNetSettings {
  double batch_norm_epsilon = 1e-5;
  bool same_padding = false;
  std::vector<double> mean{0.485, 0.456, 0.406}, std{0.229, 0.224, 0.225};
};

// The state dict of a MobileNet from torchvision or timm, or of one of torchvision's segmenters on it.
class LibraryWeights {
 public:
  // Whether `path` is a .safetensors file, or a folder with a model.safetensors.
  static bool are_at(const fs::path& path);
  explicit LibraryWeights(const fs::path& path);

  // The library's usual ones, unless timm's config.json lies beside a model.safetensors.
  MobileNetSettings settings() const;
  // Whether they are timm's, whose settings vary, and lack that file.
  bool lack_settings() const { return from_timm_ && !fs::exists(timm_config()); }
  // How many classes its last layer has, if that suits the head; otherwise 0.
  int64_t classes_for(const Head& head) const;

  // Fills the backbone, whatever other parts the file has, and a head of as many classes. Returns the names of the
  // model's other variables. If a tensor of those parts is missing or misshapen, it lists them all and changes nothing.
  std::vector<std::string> copy_to(const Model& model) const;

 private:
  // Of each variable that the library has, its name there.
  std::map<std::string, std::string> library_names(const Model& model) const;
  // Those of the head's last layer are this, and then what follows "head.NAME." in ours. Empty if it has none.
  std::string last_layer(const Head& head) const;
  bool has_name_with(std::string_view part) const;
  fs::path timm_config() const;

  fs::path file_;
  Values tensors_;
  bool from_timm_ = false, is_segmenter_ = false, is_v3_ = false;
};

}  // namespace tercel
