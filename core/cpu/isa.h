#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tercel::cpu {

struct Kernels;

// The instruction sets that this processor can run, best first.
std::vector<std::string> supported_isas();

// With no name: the one in the environment variable TERCEL_ISA, or else the best.
const Kernels& kernels_for(std::string_view isa);

}  // namespace tercel::cpu
