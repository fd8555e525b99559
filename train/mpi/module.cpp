// MPI's default is to end the whole job on any error, so no call's status is checked.

#include "core/base/module.h"

#include <mpi.h>

#include <climits>
#include <numeric>
#include <vector>

#include "core/base/error.h"
#include "train/mpi/interface.h"

namespace tercel {
namespace {

int counted(size_t size) {
  if (size > INT_MAX) throw Error("mpi: a message of {} items is too long", size);
  return static_cast<int>(size);
}

Rank join() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  Rank rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank.index);
  MPI_Comm_size(MPI_COMM_WORLD, &rank.count);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &rank.on_machine);
  MPI_Comm_size(machine, &rank.machine_count);
  MPI_Comm_free(&machine);
  return rank;
}

void leave() {
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}

void sum(std::span<float> values) {
  MPI_Allreduce(MPI_IN_PLACE, values.data(), counted(values.size()), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

std::string gather(std::string_view bytes) {
  const int size = counted(bytes.size());
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  std::vector<int> sizes(ranks), starts(ranks);
  MPI_Allgather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD);
  std::string all(counted(std::accumulate(sizes.begin(), sizes.end(), size_t{0})), '\0');
  std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), 0);
  MPI_Allgatherv(bytes.data(), size, MPI_BYTE, all.data(), sizes.data(), starts.data(), MPI_BYTE, MPI_COMM_WORLD);
  return all;
}

}  // namespace

TERCEL_MODULE(Mpi){join, leave, sum, gather};

}  // namespace tercel
