#include "train/team.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <thread>

#include "core/base/error.h"
#include "core/base/module.h"
#include "core/base/threads.h"

namespace tercel {
namespace {

// As Open MPI, MPICH and its kin, and Slurm's srun tell it.
int launched_processes() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(name)) return static_cast<int>(std::strtol(count, nullptr, 10));
  }
  return 1;
}

// The CUDA back end takes the first GPU that it can see.
void show_one_gpu(int rank_on_machine) {
  constexpr const char* variable = "CUDA_VISIBLE_DEVICES";
  const char* visible = std::getenv(variable);
  std::vector<std::string> gpus;
  std::istringstream list(visible ? visible : std::to_string(rank_on_machine));
  for (std::string gpu; std::getline(list, gpu, ',');) gpus.push_back(gpu);
  if (!gpus.empty()) setenv(variable, gpus[rank_on_machine % gpus.size()].c_str(), 1);
}

}  // namespace

Team Team::join() {
  Team team;
  const int launched = launched_processes();
  if (launched <= 1) return team;
  team.mpi_ = &load_module<Mpi>("mpi", "libopenmpi-dev and openmpi-bin");
  team.rank_ = team.mpi_->join();
  if (team.size() != launched) {
    throw InputError(
        "mpi: {} processes were started, and MPI joined {}; use the launcher of the MPI that Tercel was built with",
        launched, team.size());
  }
  show_one_gpu(team.rank_.on_machine);
  return team;
}

void Team::leave() const {
  if (mpi_) mpi_->leave();
}

int Team::default_threads() const {
  if (rank_.machine_count == 1) return available_threads();
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / rank_.machine_count, 1,
                    available_threads());
}

void Team::sum(std::span<float> values) const {
  if (mpi_) mpi_->sum(values);
}

bool Team::any(bool mine) const {
  float count = mine ? 1 : 0;
  sum({&count, 1});
  return count > 0;
}

}  // namespace tercel
