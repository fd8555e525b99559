#include "train/library_weights.h"

#include <array>
#include <regex>
#include <set>

#include "core/base/config.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace tercel {
namespace {

constexpr const char* hub_file = "model.safetensors";

std::string first_part(const std::string& name) { return name.substr(0, name.find('.')); }
std::string after_first_part(const std::string& name) { return name.substr(name.find('.') + 1); }
bool in_backbone(const std::string& name) { return name.starts_with("features.") || name.starts_with("backbone."); }

// timm numbers the blocks within each stage, where torchvision, and so we, number the rows straight through.
class TimmNames {
 public:
  explicit TimmNames(const std::vector<Tensor>& variables) {
    const auto has = [&](const char* part) {
      return std::ranges::any_of(variables, [&](Tensor one) { return one.name().contains(part); });
    };
    is_v2_ = !has(".block.");
    const std::vector<int> stages = is_v2_              ? std::vector{1, 2, 3, 4, 3, 3, 1}
                                    : has(".15.block.") ? std::vector{1, 2, 3, 4, 2, 3, 1}
                                                        : std::vector{1, 2, 3, 2, 3, 1};
    for (size_t stage = 0; stage < stages.size(); ++stage) {
      for (int block = 0; block < stages[stage]; ++block) rows_.push_back(fmt::format("blocks.{}.{}.", stage, block));
    }
  }

  // Of the backbone's variables, which must come in the order of the layers.
  std::string next(Tensor variable) {
    const std::string within = after_first_part(variable.name()), kind = within.substr(within.rfind('.'));
    const size_t row = std::stoul(within);
    const std::string prefix = row < rows_.size() ? rows_[row] : "";
    if (within.contains(".fc")) return prefix + (within.contains(".fc1") ? "se.conv_reduce" : "se.conv_expand") + kind;
    const int place = convolutions_[row] += variable.rank() > 1;
    if (variable.rank() == 1) return fmt::format("{}bn{}{}", prefix, prefix.empty() && row > 0 ? 2 : place, kind);
    if (prefix.empty()) return (row == 0 ? "conv_stem" : "conv_head") + kind;
    if (!is_v2_ && row + 1 == rows_.size()) return prefix + "conv" + kind;
    return prefix +
           (row == 1 ? std::array{"conv_dw", "conv_pw", ""} : std::array{"conv_pw", "conv_dw", "conv_pwl"})
               .at(place - 1) +
           kind;
  }

 private:
  bool is_v2_;
  std::vector<std::string> rows_{""};
  std::map<size_t, int> convolutions_;  // so far, by row
};

std::vector<Tensor> variables_of(const Model& model) {
  std::vector<Tensor> variables = model.graph.tensors();
  std::erase_if(variables, [](Tensor tensor) { return !tensor.is_variable(); });
  return variables;
}

// PyTorch has a filter's inputs ahead of its rows and columns.
Shape library_shape(Tensor variable, const Array& found) {
  Shape shape = variable.shape();
  if (shape.size() == 2 && found.shape().size() == 4) shape = {shape[0], 1, 1, shape[1]};
  if (shape.size() == 4) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  return shape;
}

Array in_our_layout(Tensor variable, const Array& found) {
  const Array floats = found.with_precision(DType::f32);
  const Array moved = found.shape().size() == 4 ? transposed(floats.view(), {0, 2, 3, 1}) : floats;
  return Array(View{variable.type(), moved.view().data});
}

}  // namespace

bool LibraryWeights::are_at(const fs::path& path) {
  return fs::is_directory(path) ? fs::exists(path / hub_file) : path.extension() == ".safetensors";
}

LibraryWeights::LibraryWeights(const fs::path& path) : file_(fs::is_directory(path) ? path / hub_file : path) {
  // Training on several GPUs, and torch.compile, wrap a network and so lengthen its names.
  const std::regex wrappers(R"(^((module|_orig_mod|model)\.)+)");
  for (auto& [name, array] : read_safetensors(file_).tensors)
    tensors_[std::regex_replace(name, wrappers, "")] = array.with_precision(DType::f32);
  from_timm_ = has_name_with(".conv_dw.");
  is_segmenter_ = has_name_with("backbone.");
  is_v3_ = has_name_with(".block.") || has_name_with(".se.");
  if (!from_timm_ && !is_v3_ && !has_name_with(".conv.0.0.")) {
    throw InputError("{}: not a MobileNet from torchvision or timm; bring any other network in as an ONNX file",
                     file_.string());
  }
}

bool LibraryWeights::has_name_with(std::string_view part) const {
  return std::ranges::any_of(tensors_, [&](const auto& entry) { return entry.first.contains(part); });
}

fs::path LibraryWeights::timm_config() const {
  return file_.filename() == hub_file ? file_.parent_path() / "config.json" : fs::path();
}

MobileNetSettings LibraryWeights::settings() const {
  MobileNetSettings settings{.batch_norm_epsilon = is_v3_ && !from_timm_ ? 1e-3 : 1e-5};
  if (!from_timm_ || lack_settings()) return settings;
  const Config config = Config::load(timm_config());
  const auto architecture = config.require<std::string>("architecture");
  // Others, such as tf_efficientnet_lite0, have the same names and other activations.
  if (!std::regex_match(architecture, std::regex(R"((tf_)?mobilenet(v2|v3_large|v3_small)_\d+)")))
    config.fail("architecture", "'" + architecture + "' is none of our MobileNets; bring it in as an ONNX file");
  if (architecture.starts_with("tf_")) settings = {.batch_norm_epsilon = 1e-3, .same_padding = true};
  const Config trained = config.has("pretrained_cfg") ? config.section("pretrained_cfg") : config;
  settings.mean = trained.require<std::vector<double>>("mean", {0, 1});
  settings.std = trained.require<std::vector<double>>("std", {1e-3, 1});
  return settings;
}

std::string LibraryWeights::last_layer(const Head& head) const {
  if (head.type != (is_segmenter_ ? Head::Type::segmentation : Head::Type::classes)) return "";
  if (from_timm_ || has_name_with("classifier.cbr.")) return "classifier.";
  return is_segmenter_ ? "classifier.4." : is_v3_ ? "classifier.3." : "classifier.1.";
}

int64_t LibraryWeights::classes_for(const Head& head) const {
  const std::string layer = last_layer(head);
  for (const char* name : {"weight", "bias", "high_classifier.weight", "low_classifier.weight"}) {
    const auto found = tensors_.find(layer + name);
    if (!layer.empty() && found != tensors_.end() && !found->second.shape().empty()) return found->second.shape()[0];
  }
  return 0;
}

std::map<std::string, std::string> LibraryWeights::library_names(const Model& model) const {
  const std::vector<Tensor> variables = variables_of(model);
  TimmNames timm(variables);
  std::map<std::string, std::string> names;
  std::set<std::string> parts_found;
  for (const Tensor variable : variables) {
    const std::string& ours = variable.name();
    std::string theirs = ours;
    if (in_backbone(ours)) {
      theirs = from_timm_ ? timm.next(variable) : (is_segmenter_ ? "backbone." : "features.") + after_first_part(ours);
    } else if (from_timm_ && (ours == "classifier.0.weight" || ours == "classifier.0.bias")) {
      theirs = "conv_head" + ours.substr(ours.rfind('.'));
    }
    if (in_backbone(ours) || tensors_.contains(theirs)) parts_found.insert(first_part(ours));
    // A classifier's last layers have the names of a segmenter's, by chance.
    if (in_backbone(ours) || is_segmenter_ == model.heads.front().is_map()) names[ours] = theirs;
  }
  std::erase_if(names, [&](const auto& entry) { return !parts_found.contains(first_part(entry.first)); });

  // A last layer is of use only after the layers that it was trained on.
  const auto lacks = [&](const std::string& part) {
    return std::ranges::any_of(variables,
                               [&](Tensor one) { return one.name().starts_with(part) && !names.contains(one.name()); });
  };
  for (const Head& head : model.heads) {
    if (classes_for(head) != head.width() || lacks("classifier.")) continue;
    const std::string prefix = "head." + head.name + ".", auxiliary = prefix + "auxiliary.";
    for (const Tensor variable : variables) {
      const std::string& ours = variable.name();
      if (!ours.starts_with(auxiliary)) {
        if (ours.starts_with(prefix)) names[ours] = last_layer(head) + ours.substr(prefix.size());
      } else if (!lacks("aux_classifier.")) {
        names[ours] = "aux_classifier.4." + ours.substr(auxiliary.size());
      }
    }
  }
  return names;
}

std::vector<std::string> LibraryWeights::copy_to(const Model& model) const {
  const std::map<std::string, std::string> names = library_names(model);
  std::vector<std::string> fresh, missing, misshapen;
  Values taken;
  for (const Tensor variable : variables_of(model)) {
    const auto name = names.find(variable.name());
    if (name == names.end()) {
      fresh.push_back(variable.name());
      continue;
    }
    const auto found = tensors_.find(name->second);
    if (found == tensors_.end()) {
      missing.push_back(name->second);
      continue;
    }
    const Type wanted{library_shape(variable, found->second)};
    if (found->second.with_precision(DType::f32).type() == wanted) {
      taken[variable.name()] = in_our_layout(variable, found->second);
    } else {
      misshapen.push_back(
          fmt::format("{} is {} and should be {}", name->second, to_string(found->second.type()), to_string(wanted)));
    }
  }
  std::vector<std::string> faults;
  if (!missing.empty()) faults.push_back(fmt::format("{} missing: {}", missing.size(), join(missing)));
  if (!misshapen.empty()) faults.push_back(fmt::format("{} misshapen: {}", misshapen.size(), join(misshapen, "; ")));
  if (!faults.empty())
    throw InputError("{}: nothing was loaded, as its tensors do not fit this network. {}", file_.string(),
                     join(faults, ". "));
  for (const auto& [name, array] : taken) model.graph.store()->set(name, array);
  return fresh;
}

}  // namespace tercel
