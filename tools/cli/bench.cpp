#include "tools/cli/bench.h"

#include <sys/resource.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "core/base/random.h"
#include "core/ops/levels.h"
#include "deploy/predict/predictor.h"
#include "tools/cli/console.h"

namespace tercel::cli {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

// The sorted times of `runs` calls, or of about two seconds' worth, after a warm-up.
std::vector<double> time_calls(int runs, const std::function<void()>& call) {
  const auto first = Clock::now();
  for (int i = 0; i < 2 || seconds_since(first) < 0.2; ++i) call();
  std::vector<double> times;
  times.reserve(runs);
  const auto started = Clock::now();
  while (runs > 0 ? std::ssize(times) < runs : times.size() < 10 || seconds_since(started) < 2) {
    const auto start = Clock::now();
    call();
    times.push_back(seconds_since(start));
  }
  std::ranges::sort(times);
  return times;
}

double peak_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
}

void print_profile(const Json& steps) {
  double total = 0;
  std::map<std::string, double> by_kernel;
  std::vector<std::vector<std::string>> rows{{"kernel", "for", "ms", "GMAC/s"}};
  for (const Json& step : steps) {
    const double ms = step["ms"], macs = step["macs"];
    total += ms;
    by_kernel[step["kernel"]] += ms;
    rows.push_back({step["kernel"], step["what"], fmt::format("{:.3f}", ms),
                    macs > 0 ? fmt::format("{:.1f}", macs / ms / 1e6) : ""});
  }
  rows.emplace_back();
  for (const auto& [kernel, ms] : by_kernel)
    rows.push_back({kernel, fmt::format("in all, {:.1f}%", 100 * ms / total), fmt::format("{:.3f}", ms)});
  print_table(rows);
}

PixelFormat frame_format(const std::string& name) {
  using enum PixelFormat;
  return name == "yuv420" ? yuv420 : name == "nv12" ? nv12 : name == "yuyv" ? yuyv : rgb;
}

void bench_inference(const BenchOptions& options, const Common& common) {
  Model model = options.source.any_model();
  if (options.int8 && !is_int8(model.graph)) model = quantised_for_timing(model, common.threads);
  Predictor predictor(model, {.threads = common.threads, .device = common.device()});
  fill_randomly(predictor.pixels(0));
  std::vector<uint8_t> buffer;
  ImageView frame;
  double preprocess_ms = 0;
  if (!options.frame.empty()) {
    const auto [width, height] = parse_size("--frame", options.frame);
    // Enough for any format.
    buffer.resize(size_t{3} * (width + 1) * height);
    fill_randomly(buffer);
    frame = ImageView::in_buffer(buffer, width, height, frame_format(options.frame_format));
    Preprocessor preprocessor(predictor.preprocessing(), common.threads);
    const std::vector<double> times = time_calls(200, [&] { preprocessor.run(frame, predictor.pixels(0)); });
    preprocess_ms = 1e3 * times[times.size() / 2];
  }
  report(
      options, common, model, predictor.programs(), 1, false,
      [&] {
        options.frame.empty() ? predictor.run() : predictor.predict(frame);
        predictor.output(0);
      },
      preprocess_ms);
}

}  // namespace

void fill_randomly(std::span<uint8_t> bytes) {
  Random random(0);
  for (uint8_t& value : bytes) value = random.integer(0, 255);
}

void report(const BenchOptions& options, const Common& common, const Model& model,
            const std::vector<Program*>& programs, int batch, bool tf32, const std::function<void()>& call,
            double preprocess_ms) {
  const Program& program = *programs.back();
  size_t arena_bytes = 0;
  for (const Program* each : programs) arena_bytes += each->arena_bytes();
  const std::vector<double> times = time_calls(options.runs, call);
  const double median = times[times.size() / 2];
  const double p99 = times[times.size() * 99 / 100];
  const bool in_bytes = std::ranges::any_of(programs, [](const Program* each) {
    return std::ranges::any_of(each->graph().tensors(), [](Tensor tensor) { return tensor.is("int8_conv"); });
  });
  Json json{{"median_ms", 1e3 * median},
            {"mean_ms", 1e3 * std::reduce(times.begin(), times.end()) / static_cast<double>(times.size())},
            {"p99_ms", 1e3 * p99},
            {"samples_per_s", batch / median},
            {"batch", batch},
            {"runs", times.size()},
            {"params", count_parameters(model.graph)},
            {"macs", count_multiply_adds(model.graph)},
            {"threads", common.threads},
            {"isa", program.target()},
            {"precision", in_bytes ? "int8"
                          : tf32   ? "tf32"
                                   : "float32"},
            {"arena_mb", static_cast<double>(arena_bytes) / 1e6},
            {"peak_mb", peak_megabytes()}};
  if (preprocess_ms > 0) json["preprocess_ms"] = preprocess_ms;
  for (Program* each : programs) {
    if (!options.profile) break;
    for (const StepTime& step : each->profile(static_cast<int>(times.size()))) {
      json["profile"].push_back(
          {{"kernel", step.kernel}, {"what", step.what}, {"ms", 1e3 * step.seconds}, {"macs", step.multiply_adds}});
    }
  }
  if (common.json) return print_json(json);
  if (options.profile) print_profile(json["profile"]);
  print(fmt::format(
      "{} of {}: median {:.3f} ms, p99 {:.3f} ms, {:.0f} samples a second ({}, {}, threads: {}, arena: {:.1f} MB)\n",
      options.train ? "Training step" : "Batch", batch, 1e3 * median, 1e3 * p99, batch / median, program.target(),
      json["precision"].get<std::string>(), common.threads, json["arena_mb"].get<double>()));
  if (preprocess_ms > 0) print(fmt::format("Of that, preprocessing: median {:.3f} ms\n", preprocess_ms));
}

Action bench_verb(Arguments& arguments) {
  const auto options = std::make_shared<BenchOptions>();
  arguments.describe("Time a model on random input: one frame, or a training step",
                     "bench pmtd --threads 1 --frame 1280x720");
  arguments.required("MODEL", options->source.name, "A .tercel or .onnx file, a run folder or a config");
  arguments.flag("--train", options->train, "Time forward, backward and update, on a batch that is in memory");
  arguments.flag("--int8", options->int8, "Quantise it first, calibrating on random input");
  arguments.option("--runs", options->runs, "How many; about two seconds' worth by default");
  arguments.option("--frame", options->frame, "Start from a frame of this size, such as 1280x720");
  arguments.choice("--frame-format", options->frame_format, {"rgb", "yuv420", "nv12", "yuyv"},
                   "Of that frame; rgb by default");
  arguments.flag("--profile", options->profile, "Also time each kernel");
  options->source.declare_description(arguments);
  options->source.declare_settings(arguments);
  arguments.device();
  return [options](const Common& common) {
    if (options->frame.empty() && !options->frame_format.empty()) throw InputError("--frame-format needs --frame");
    (options->train ? bench_training : bench_inference)(*options, common);
  };
}

}  // namespace tercel::cli
