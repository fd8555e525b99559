#pragma once

#include <cstring>
#include <vector>

#include "train/mpi/interface.h"

namespace tercel {

// The processes that train one model together. By default this one is alone, and exchanges nothing.
class Team {
 public:
  // Those that an MPI launcher started with this one, if one did. It gives each rank of a machine a GPU of its own, so
  // call it before choosing a device.
  static Team join();
  // Waits for all. A rank that fails must end without this, so that the launcher ends the others.
  void leave() const;

  int rank() const { return rank_.index; }
  int size() const { return rank_.count; }
  // The lead reads and writes the run folder.
  bool leads() const { return rank_.index == 0; }
  // This rank's share of its machine's cores.
  int default_threads() const;

  // Every rank must call these, in the same order.

  void sum(std::span<float> values) const;
  bool any(bool mine) const;
  std::string from_lead(std::string_view text) const { return gather_bytes(leads() ? text : ""); }
  // Every rank's values, in their order.
  template <class T>
  std::vector<T> gather(const std::vector<T>& mine) const {
    const std::string bytes = gather_bytes({reinterpret_cast<const char*>(mine.data()), mine.size() * sizeof(T)});
    std::vector<T> all(bytes.size() / sizeof(T));
    if (!all.empty()) std::memcpy(all.data(), bytes.data(), bytes.size());
    return all;
  }

 private:
  std::string gather_bytes(std::string_view mine) const { return mpi_ ? mpi_->gather(mine) : std::string(mine); }

  const Mpi* mpi_ = nullptr;
  Rank rank_;
};

}  // namespace tercel
