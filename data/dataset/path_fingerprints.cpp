#include "data/dataset/path_fingerprints.h"

#include <bit>

#include "core/base/error.h"
#include "core/base/random.h"
#include "core/base/threads.h"

namespace tercel {
namespace {

uint64_t hash_of(const Sample& sample) {
  std::error_code missing;
  uint64_t hash = mix(Random(0).fork(sample.image.filename().string()).bits(), fs::file_size(sample.image, missing));
  for (const float label : sample.labels) hash = mix(hash, std::isnan(label) ? 1 : std::bit_cast<uint32_t>(label));
  return hash;
}

}  // namespace

std::vector<std::string> path_fingerprints(const Dataset& dataset, int threads) {
  std::vector<uint64_t> hashes(dataset.size(Subset::all)), totals;
  parallel_stretches(std::ssize(hashes), threads,
                     [&](int64_t i) { hashes[i] = hash_of(dataset.sample(Subset::all, i)); });
  for (size_t i = 0; i < hashes.size(); ++i) {
    const size_t path = dataset.sample(Subset::all, i).path_index;
    totals.resize(std::max(totals.size(), path + 1));
    totals[path] += hashes[i];
  }
  std::vector<std::string> fingerprints;
  fingerprints.reserve(totals.size());
  for (const uint64_t total : totals) fingerprints.push_back(fmt::format("{:016x}", total));
  return fingerprints;
}

}  // namespace tercel
