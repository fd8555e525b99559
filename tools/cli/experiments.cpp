#include "tools/cli/experiments.h"

#include "core/base/error.h"
#include "data/loader/loader.h"
#include "tools/cli/console.h"

namespace tercel::cli {

Model untrained_model(const Config& config) { return Experiment::read(config).build_model(); }

CachedDataset load_data(const Experiment& experiment, int threads) {
  if (experiment.data.paths.empty())
    experiment.config.section("data").fail("path", "no data; name it here, or with --data");
  Dataset dataset = read_dataset(experiment.data.paths, experiment.task.labels(), experiment.data.validation);
  check_options(experiment.data, dataset);
  return decode_images(std::move(dataset), experiment.input,
                       {.threads = threads, .megabytes = experiment.data.cache_mb, .lasting = true});
}

CachedDataset decode_images(Dataset dataset, const Preprocessing& preprocessing, CacheOptions options) {
  ProgressBar bar("decoding");
  options.progress = [&](size_t done, size_t total) {
    bar.update(static_cast<int64_t>(done), static_cast<int64_t>(total));
  };
  CachedDataset data(std::move(dataset), preprocessing, options);
  for (const Skipped& skipped : data.dataset().skipped)
    note(fmt::format("left out {}: {}", skipped.file.string(), skipped.reason));
  for (const std::string& text : data.dataset().notes) note(text);
  return data;
}

}  // namespace tercel::cli
