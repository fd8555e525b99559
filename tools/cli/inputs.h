#pragma once

#include "core/io/model.h"
#include "tools/cli/command.h"

// From the words on a command line to configs and models.

namespace tercel::cli {

// A config, and the options that change it.
struct ConfigArguments {
  std::string name;  // a file, a run folder, or one of the shipped configs
  std::vector<std::string> data;
  std::vector<std::string> settings;
  std::string shelf;        // the folder of the shipped configs in which to look
  std::string description;  // an import config, for the model that `name` is
  std::string init;

  void declare_data(Arguments& arguments);
  void declare_settings(Arguments& arguments);
  void declare_description(Arguments& arguments);
  fs::path file() const;
  // The shipped config of that name, or an empty path.
  fs::path shipped() const;
  Config load() const;
  // Whether `load` has a config to give: `name` is no model or run, or it has a description.
  bool is_config() const;
  // The model that `name` is, or the untrained one that it describes.
  Model model() const;
  // The same, but an ONNX file with no description gets a guessed one, which is good for timing and listing only.
  Model any_model() const;
  // What --set may change for such a file.
  Config guessed_config() const;
};

// "1280x720"
std::pair<int, int> parse_size(const std::string& option, const std::string& text);

// Refuses an --out with another ending, or one that would replace a file unasked. It may be empty.
void check_output(const fs::path& path, const std::vector<std::string>& endings, bool force);

}  // namespace tercel::cli
