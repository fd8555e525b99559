#pragma once

#include "core/base/random.h"

namespace tercel {

// The definition of the op `uniform`. `key` is seed, step and the index of the batch's first sample, so a sample draws
// the same numbers however a batch is divided.
TERCEL_PORTABLE uint64_t sample_key(const int32_t* key, int64_t stream, int64_t sample) {
  return mix(mix(mix(mix(0, key[0]), key[1]), stream), key[2] + sample);
}
TERCEL_PORTABLE float keyed_uniform(uint64_t sample_key, int64_t element) {
  return unit_float(mix(sample_key, element));
}

}  // namespace tercel
