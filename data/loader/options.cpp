#include "data/loader/options.h"

namespace tercel {
namespace {

using Strings = std::vector<std::string>;

std::vector<AugmentOptions::NamePair> read_swaps(const Config& augment) {
  const auto lists = augment.require<std::vector<Strings>>("swap");
  // A lone pair may leave out the outer brackets, and then reads as two lists of one.
  if (lists.size() == 2 && lists[0].size() == 1 && lists[1].size() == 1) return {{lists[0][0], lists[1][0]}};
  std::vector<AugmentOptions::NamePair> pairs;
  for (const Strings& names : lists) {
    if (names.size() != 2) augment.fail("swap", R"(expected pairs of names, such as [["left", "right"]])");
    pairs.push_back({names[0], names[1]});
  }
  return pairs;
}

AugmentOptions read_augment(const Config& augment) {
  const auto amount = [&](const char* key, double most) {
    return static_cast<float>(augment.get(key, 0.0, {0, most}));
  };
  AugmentOptions options;
  options.mirror = augment.get("mirror", false);
  if (augment.has("negate")) options.negate = augment.require<Strings>("negate");
  if (augment.has("swap")) options.swap = read_swaps(augment);
  options.shift = amount("shift", 0.5);
  options.rotate = amount("rotate", 180);
  options.zoom = amount("zoom", 0.5);
  options.brightness = amount("brightness", 1);
  options.contrast = amount("contrast", 1);
  return options;
}

}  // namespace

DataOptions DataOptions::read(const Config& data) {
  DataOptions options;
  options.paths = data.paths("path");
  options.validation = data.get("validation", default_validation_fraction, {0, 0.9});
  if (data.has("cache_mb")) options.cache_mb = data.require<double>("cache_mb", {.low = 0});
  options.balance = data.get<std::string>("balance", "");
  options.augment = read_augment(data.section("augment"));
  return options;
}

}  // namespace tercel
