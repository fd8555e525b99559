#pragma once

#include "core/cpu/int8/kernels.h"

namespace tercel::cpu {

// Whether each kernel gives the bytes that the portable one does, on a small problem that fills its tiles.
bool agrees_with_portable(const Int8Kernels& kernels);

}  // namespace tercel::cpu
