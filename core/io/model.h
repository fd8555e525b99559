#pragma once

#include "core/base/json.h"
#include "core/io/safetensors.h"

namespace tercel {

// One output of a model, and what its numbers mean.
struct Head {
  enum class Type : uint8_t {
    regression,    // a number for each label
    binary,        // a probability for each label
    classes,       // one label; a probability for each class
    segmentation,  // one label, a mask; [height, width, classes] logits
    pose,          // one object's box, orientation and scale, as [rows, columns, 10]
  };
  // Which quaternions of a pose count as the same.
  enum class Symmetry : uint8_t {
    half_turn,  // q and -q, and both after half a turn about the object's own z axis
    sign,       // q and -q
    none,
  };
  static const std::vector<std::string>& type_names();
  static const std::vector<std::string>& symmetry_names();
  static constexpr int64_t pose_channels = 10;

  std::string name;
  Type type = Type::regression;
  std::vector<std::string> labels;
  std::vector<std::string> classes;
  std::string unit;
  // False if its data had no labels for it. Such a head keeps its place in the graph, and is never reported.
  bool trained = true;
  // Segmentation: mask values, besides 255, that mean "unlabelled"; and the class that stands for those of the data's
  // classes that the head lacks, if any does.
  std::vector<int> ignore;
  std::string others;
  Symmetry symmetry = Symmetry::half_turn;
  // Pose: false if its data had none. What was not learnt is never reported.
  bool has_orientation = true, has_scale = true;

  bool has_classes() const { return type == Type::classes || type == Type::segmentation; }
  // Whether its output has rows and columns.
  bool is_map() const { return type == Type::segmentation || type == Type::pose; }

  // What each of its numbers is called.
  const std::vector<std::string>& columns() const { return has_classes() ? classes : labels; }
  // The last axis of its output.
  int64_t width() const { return type == Type::pose ? pose_channels : std::ssize(columns()); }
  bool fits(Tensor output) const;

  const std::string& type_name() const { return type_names()[static_cast<size_t>(type)]; }
};

Json heads_to_json(const std::vector<Head>& heads);

// The input of every model: U8 [N, height, width, channels], or [N, frames, height, width, channels] with the oldest
// frame first.
inline constexpr const char* image_input = "image";

// All that flight needs. The graph is unfused and free of the batch size, and has an output for each head.
struct Model {
  Graph graph = Graph();
  std::string preprocessing;  // the config's `input` section, as JSON
  std::vector<Head> heads;
  // Fingerprints that let evaluation know the training data again, and keep to the part that was held out.
  std::vector<std::string> trained_on;
  double validation_fraction = 0;
  double frame_aspect = 0;  // width over height of the frames that it learnt from; 0 if they differed
};

// With only the outputs of its heads, and so without the layers that serve training alone. It shares the weights.
Model without_auxiliary_outputs(Model model);

// "0", "1" and so on, for classes that have no names.
std::vector<std::string> numbered_names(int64_t count);

// All of a model but its graph, as the metadata of a file, and back.
std::map<std::string, std::string> description_of(const Model& model);
Model described_model(Graph graph, std::map<std::string, std::string> metadata);

inline constexpr int model_format_version = 1;

// A checkpoint is a model file with more in it: `extra` is written beside the model, and read back apart from it.
std::string encode_model(const Model& model, const TensorFile& extra = {});
Model decode_model(std::string_view bytes, TensorFile* extra = nullptr);

// `path` is a model file or a run folder.
Model load_model(const fs::path& path, TensorFile* extra = nullptr);
inline constexpr const char* run_model_file = "model.tercel";

}  // namespace tercel
