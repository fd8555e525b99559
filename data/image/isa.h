#pragma once

#include <span>

#include "data/image/kernels.h"

namespace tercel::frame {

// Those that this processor runs, best first.
std::span<const Kernels* const> supported_kernels();
inline const Kernels& best_kernels() { return *supported_kernels().front(); }

}  // namespace tercel::frame
