#include "train/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "core/base/error.h"

namespace tercel {
namespace {

constexpr const char* history_key = "history";

// The one count of epochs that can change without moving the start of a stage, if there is one.
std::string free_epochs_key(const Config& train) {
  const size_t stages = train.sections("stages").size();
  if (stages == 0) return "/train/epochs";
  return train.has("epochs") ? "none" : fmt::format("/train/stages/{}/epochs", stages - 1);
}

// The data is compared by its fingerprint instead of its path.
bool may_change_on_resume(const std::string& key, const Config& config) {
  return key == free_epochs_key(config.section("train")) ||
         std::ranges::any_of(
             std::array{"/train/patience", "/train/keep", "/train/accumulate", "/data/path", "/data/cache_mb"},
             [&](const char* free) { return key.starts_with(free); });
}

void check_same_config(const fs::path& file, const Config& config) {
  const Json before = Config::load(file).json().flatten();
  const Json now = config.json().flatten();
  for (const Json* side : {&before, &now}) {
    for (const auto& item : side->items()) {
      const Json was = before.value(item.key(), Json()), is = now.value(item.key(), Json());
      if (was == is || may_change_on_resume(item.key(), config)) continue;
      std::string key = item.key().substr(1);
      std::ranges::replace(key, '/', '.');
      throw InputError("{}: cannot resume: {} was {} and is now {}; to start anew from its weights, use --init",
                       file.string(), key, json_text(was), json_text(is));
    }
  }
}

}  // namespace

RunFolder::RunFolder(fs::path path, const Config& config, bool resume) : path_(std::move(path)) {
  std::error_code error;
  made_ = fs::create_directories(path_, error);
  if (error) throw InputError("{}: cannot make the run folder: {}", path_.string(), error.message());
  check_contents(config, resume);
  lock_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock_ < 0) throw InputError("{}: {}", path_.string(), std::strerror(errno));
  // Some network file systems have no locks at all, which is no reason to stop.
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_);
    throw InputError("{}: another process is training here", path_.string());
  }
}

RunFolder::~RunFolder() {
  if (made_) rmdir(path_.c_str());
  close(lock_);
}

void RunFolder::check_contents(const Config& config, bool resume) const {
  if (fs::exists(config_file()) && fs::exists(last_checkpoint())) {
    if (!resume)
      throw InputError("{}: a run is here already; continue it with --resume, or choose another --out", path_.string());
    return check_same_config(config_file(), config);
  }
  // A run that ended before its first checkpoint left nothing worth keeping.
  const fs::path checkpoints = last_checkpoint().parent_path();
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path_)) {
    const bool ours = entry.path().filename().string().starts_with('.') || entry.path() == checkpoints ||
                      (entry.path() == config_file() && fs::exists(checkpoints));
    if (!ours)
      throw InputError("{}: holds other files, such as {}; choose a new or empty folder", path_.string(),
                       entry.path().filename().string());
  }
}

void RunFolder::begin(const Config& config) const {
  fs::create_directory(last_checkpoint().parent_path());
  write_file(config_file(), config.text());
}

void RunFolder::set_result_aside() const {
  if (fs::exists(model_file())) fs::rename(model_file(), last_checkpoint().parent_path() / "previous.tercel");
  fs::remove(report_file());
}

void RunFolder::save_last(const Model& model, const History& history) const {
  write_file(last_checkpoint(),
             encode_model(model, {{{history_key, history.to_json()}}, model.graph.store()->arrays()}));
}

History RunFolder::load_last(const Model& model) const {
  TensorFile extra;
  const Model saved = load_model(last_checkpoint(), &extra);
  return at_place(last_checkpoint().string(), [&] {
    if (!extra.metadata.contains(history_key)) throw InputError("it is a model, and not a checkpoint");
    for (const auto& [name, array] : saved.graph.store()->arrays()) model.graph.store()->set(name, array);
    return History::from_json(extra.metadata.at(history_key));
  });
}

}  // namespace tercel
