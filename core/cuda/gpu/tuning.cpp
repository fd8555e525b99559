#include "core/cuda/gpu/tuning.h"

#include <algorithm>
#include <limits>

#include "core/base/error.h"
#include "core/cuda/choices.h"
#include "core/cuda/gpu/launch.h"

namespace tercel::cuda {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

// Operands to try calls on. They are noise, since zeros draw less power, and so run faster than real values do.
class Trial {
 public:
  Trial(const ConvProblem& problem, cudaStream_t stream) : stream_(stream) {
    for (const int size : problem.sizes()) {
      if (operands_.emplace_back(try_allocate(size * sizeof(float))))
        launch_kernel(NoiseBody{size, operand(operands_.size() - 1)}, stream);
    }
  }

  bool has_room() const { return !std::ranges::contains(operands_, DeviceMemory()); }

  // The best of `rounds`, timed as a graph, which is how it will run: a plain call takes the host longer than many
  // kernels take the GPU. A call that refuses to run or to be captured takes for ever. Empty if there is no room.
  std::optional<double> seconds(const LibraryCall& call, int rounds) const {
    const DeviceMemory workspace = try_allocate(call.workspace_bytes);
    if (!has_room() || !workspace) return std::nullopt;
    const auto enqueue = [&] { call.run(operand(0), operand(1), operand(2), workspace.get()); };
    double best = never;
    try {
      // A library sets itself up in a first call, in ways that a capture need not allow.
      enqueue();
      const CapturedGraph graph = capture(stream_, [&] {
        record_in_graph(start_, stream_);
        enqueue();
        record_in_graph(end_, stream_);
      });
      for (int round = 0; round < rounds; ++round) {
        TERCEL_CHECK(cudaGraphLaunch(graph.get(), stream_));
        best = std::min(best, seconds_between(start_, end_));
      }
    } catch (const InputError&) {
      throw;
    } catch (const Error&) {
      best = never;
    }
    // This throws if the GPU itself has failed.
    TERCEL_CHECK(cudaStreamSynchronize(stream_));
    return best;
  }

 private:
  float* operand(size_t index) const { return reinterpret_cast<float*>(operands_[index].get()); }

  cudaStream_t stream_;
  std::vector<DeviceMemory> operands_;
  Event start_ = make_event(cudaEventDefault), end_ = make_event(cudaEventDefault);
};

int find_fastest(const std::vector<Algorithm>& algorithms, const Trial& trial) {
  constexpr int most_timed = 16, rounds = 6;
  int fastest = 0;
  double least_seconds = never;
  for (int i = 0, timed = 0; i < std::ssize(algorithms) && timed < most_timed; ++i) {
    const std::optional<LibraryCall> call = algorithms[i]();
    const double seconds = call ? trial.seconds(*call, rounds).value_or(never) : never;
    timed += seconds < never;
    if (seconds >= least_seconds) continue;
    least_seconds = seconds;
    fastest = i;
  }
  return fastest;
}

}  // namespace

std::optional<LibraryCall> choose_algorithm(const ConvProblem& problem, const std::vector<Algorithm>& algorithms,
                                            const std::string& key, cudaStream_t stream) {
  const Trial trial(problem, stream);
  // Below a million multiply-adds, any algorithm takes about as long as its launch.
  const bool timed = algorithms.size() > 1 && problem.window.multiply_adds() >= 1'000'000 && trial.has_room();
  const size_t choice = timed ? remembered_choice(key, [&] { return find_fastest(algorithms, trial); }) : 0;
  for (size_t i = 0; i < algorithms.size(); ++i) {
    std::optional<LibraryCall> call = algorithms[(choice + i) % algorithms.size()]();
    // Without room the program is about to be refused, with a message that counts this call's workspace.
    if (call && trial.seconds(*call, 1) != never) return call;
  }
  return std::nullopt;
}

}  // namespace tercel::cuda
