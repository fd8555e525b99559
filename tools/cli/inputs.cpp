#include "tools/cli/inputs.h"

#include <charconv>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/onnx/model.h"
#include "data/image/image.h"
#include "tools/cli/experiments.h"
#include "tools/cli/onnx_files.h"
#include "train/run_folder.h"

namespace tercel::cli {
namespace {

// Beside the program in a build tree, and under share/ once installed.
fs::path shipped_configs() {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  return fs::exists(folder / "configs") ? folder / "configs" : folder.parent_path() / "share/tercel/configs";
}

std::vector<fs::path> shelves(const std::string& shelf) {
  if (shelf.empty()) return {shipped_configs(), shipped_configs() / "import"};
  return {shipped_configs() / shelf};
}

}  // namespace

void ConfigArguments::declare_data(Arguments& arguments) {
  arguments.option("--data", data, "A data set, in place of data.path; may be given many times");
}

void ConfigArguments::declare_settings(Arguments& arguments) {
  arguments.option("--set", settings, "Change a setting, as in train.epochs=5; may be given many times");
}

void ConfigArguments::declare_description(Arguments& arguments) {
  arguments.option("--config", description, "Describes an ONNX file's input and outputs, as configs/import/ do");
}

fs::path ConfigArguments::shipped() const {
  const fs::path given = name;
  const bool bare = !given.has_parent_path() && (given.extension() == ".json" || !given.has_extension());
  for (const fs::path& folder : shelves(shelf)) {
    if (fs::path file = folder / fs::path(given).replace_extension(".json"); bare && fs::exists(file)) return file;
  }
  return {};
}

fs::path ConfigArguments::file() const {
  if (fs::is_regular_file(name)) return name;
  if (fs::path run = fs::path(name) / RunFolder::config_name; fs::exists(run)) return run;
  if (!shipped().empty()) return shipped();
  if (fs::path(name).has_parent_path() || !fs::exists(shipped_configs())) return name;
  std::vector<std::string> names;
  for (const fs::path& folder : shelves(shelf)) {
    for (const auto& entry : fs::directory_iterator(folder)) {
      if (entry.path().extension() == ".json") names.push_back(entry.path().stem());
    }
  }
  std::ranges::sort(names);
  throw InputError("{}: no such config file, and not one of the shipped configs: {}", name, join(names));
}

Config ConfigArguments::load() const {
  if (description.empty() && (fs::path(name).extension() == ".tercel" || onnx::is_onnx(name)))
    throw InputError("{}: expected a config; to train on from a model, give it to --init", name);
  Config config = Config::load(description.empty() ? file() : ConfigArguments{description}.file());
  for (const std::string& setting : settings) config.set(setting);
  if (!description.empty()) {
    Config model = config.section("model");
    if (model.get<std::string>("type", "imported") != "imported") model.fail("type", "must be 'imported' for --config");
    model.put("file", fs::absolute(name).string());
  }
  if (!init.empty()) config.section("train").put("init", fs::absolute(init).string());
  std::vector<std::string> paths;
  paths.reserve(data.size());
  for (const std::string& path : data) {
    if (path.empty()) throw InputError("--data: the path is empty");
    paths.push_back(fs::absolute(path));
  }
  if (!paths.empty()) config.section("data").put("path", paths);
  return config;
}

bool ConfigArguments::is_config() const {
  const bool is_model = fs::is_regular_file(name) || fs::exists(fs::path(name) / RunFolder::config_name);
  return !description.empty() || fs::path(name).extension() == ".json" || (!is_model && !shipped().empty());
}

Model ConfigArguments::model() const {
  if (is_config()) return untrained_model(load());
  if (!settings.empty()) throw InputError("--set changes a config, and {} is a model", name);
  return load_any_model(name);
}

Config ConfigArguments::guessed_config() const {
  Config config = Config::parse("{}", name);
  for (const std::string& setting : settings) config.set(setting);
  config.allow_only({"input", "train"});
  config.section("input").allow_only({"size"});
  return config;
}

Model ConfigArguments::any_model() const {
  const std::optional<Model> guessed = is_config() || !onnx::is_onnx(name) ? std::nullopt : guess_from_onnx(*this);
  return guessed ? *guessed : model();
}

std::pair<int, int> parse_size(const std::string& option, const std::string& text) {
  int width = 0, height = 0;
  const char* end = text.data() + text.size();
  const char* cross = std::from_chars(text.data(), end, width).ptr;
  if (cross == end || *cross != 'x' || std::from_chars(cross + 1, end, height).ptr != end) {
    throw InputError("{}: expected WIDTHxHEIGHT, such as 640x480, not '{}'", option, text);
  }
  at_place(option, [&] { check_image_size(width, height); });
  return {width, height};
}

void check_output(const fs::path& path, const std::vector<std::string>& endings, bool force) {
  if (path.empty()) return;
  if (!std::ranges::contains(endings, path.extension().string()))
    throw InputError("--out {}: the name must end in {}", path.string(), join(endings, " or "));
  if (!force && fs::exists(path))
    throw InputError("{}: exists already; choose another --out, or add --force", path.string());
}

}  // namespace tercel::cli
