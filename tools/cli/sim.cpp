#include <nlohmann/json.hpp>

#include "data/sim/corridor/corridor_data.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"

namespace tercel::cli {
namespace {

struct Options {
  std::string world, out, textures;
  std::string lens = "bebop";
  int frames = 10000;
  int width = 240;
  uint64_t seed = 0;
};

void simulate(const Options& options, const Common& common) {
  if (options.world != "corridor") throw InputError("'{}' is not a world; there is: corridor", options.world);
  if (options.out.empty()) throw InputError("--out: the path is empty");
  const Lens lens = lens_named(options.lens, options.width);
  at_place("--width", [&] { check_image_size(lens.width, lens.height); });
  ProgressBar bar("rendering");
  const sim::CorridorDataOptions settings{
      .frames = options.frames,
      .seed = options.seed,
      .lens = lens,
      .photos = options.textures.empty() ? sim::Photos() : sim::load_photos(options.textures, common.threads),
      .threads = common.threads,
      .progress = [&](int done) { bar.update(done, options.frames); }};
  const auto started = std::chrono::steady_clock::now();
  const sim::CorridorDataSummary summary = sim::write_corridor_data(options.out, settings);
  const double rate =
      options.frames / std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();

  const auto share = [&](int part) { return static_cast<double>(summary.free[part]) / options.frames; };
  if (common.json) {
    return print_json({{"frames", options.frames},
                       {"worlds", summary.worlds},
                       {"size", {lens.width, lens.height}},
                       {"frames_per_s", rate},
                       {"free", {{"left", share(0)}, {"centre", share(1)}, {"right", share(2)}}}});
  }
  print(fmt::format(
      "Wrote {} frames of {} worlds to {}, at {:.0f} a second. Free: left {:.0f}%, centre {:.0f}%, right {:.0f}%.\n",
      options.frames, summary.worlds, options.out, rate, 100 * share(0), 100 * share(1), 100 * share(2)));
}

}  // namespace

Action sim_verb(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.describe("Render a labelled data set from simulated worlds", "sim corridor --out corridors --frames 20000");
  arguments.required("WORLD", options->world, "corridor");
  arguments.required("--out", options->out, "A new or empty folder");
  arguments.option("--frames", options->frames, "How many; 10000 by default");
  arguments.seed(options->seed);
  arguments.choice("--lens", options->lens, lens_names(), "Whose camera to copy; bebop by default");
  arguments.option("--width", options->width, "Of the frames; 240 by default");
  arguments.option("--textures", options->textures, "A folder of photos to cover walls, floors and furniture with");
  return [options](const Common& common) { simulate(*options, common); };
}

}  // namespace tercel::cli
