// A runtime-only build links this in place of the files that need training, the simulator, ONNX or a GPU.

#include "core/onnx/model.h"
#include "tools/cli/bench.h"
#include "tools/cli/experiments.h"
#include "tools/cli/fly.h"
#include "tools/cli/onnx_files.h"

namespace tercel {
namespace {

[[noreturn]] void refuse(std::string_view what, std::string_view remedy = "use a full build") {
  throw InputError("this is a runtime-only build (TERCEL_RUNTIME_ONLY), which leaves out {}; {}", what, remedy);
}

constexpr std::string_view export_first = "make a .tercel file with a full build's 'tercel export'";

}  // namespace

Model load_any_model(const fs::path& path) {
  if (onnx::is_onnx(path)) refuse("ONNX", export_first);
  return load_model(path);
}

namespace cli {
namespace {

Action missing_verb(Arguments& arguments, std::string_view name) {
  arguments.hide();
  return [name](const Common&) { refuse(fmt::format("'tercel {}'", name)); };
}

}  // namespace

Action check_verb(Arguments& arguments) { return missing_verb(arguments, "check"); }
Action demo_verb(Arguments& arguments) { return missing_verb(arguments, "demo"); }
Action eval_verb(Arguments& arguments) { return missing_verb(arguments, "eval"); }
Action export_verb(Arguments& arguments) { return missing_verb(arguments, "export"); }
Action sim_verb(Arguments& arguments) { return missing_verb(arguments, "sim"); }
Action train_verb(Arguments& arguments) { return missing_verb(arguments, "train"); }

Device Common::device() const {
  if (device_name == "cuda") refuse("CUDA");
  return Device::cpu;
}

Model untrained_model(const Config&) { refuse("building networks from configs", export_first); }
std::optional<Model> guess_from_onnx(const ConfigArguments&) { refuse("ONNX", export_first); }
TensorFile run_onnx(const std::string&, const std::function<TensorFile()>&, const Common&) {
  refuse("ONNX", export_first);
}
Model quantised_for_timing(const Model&, int) { refuse("quantising", export_first); }
void bench_training(const BenchOptions&, const Common&) { refuse("training"); }
void fly_simulated(const FlyOptions&, const Mission&, const Model*, const Common&) { refuse("the simulator"); }

}  // namespace cli
}  // namespace tercel
