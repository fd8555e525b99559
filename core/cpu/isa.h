#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tercel::cpu {

struct Kernels;
struct Int8Kernels;

struct Isa {
  const char* name;
  const Kernels* floats;
  const Int8Kernels* int8;
};

// The instruction sets that this processor can run, best first.
std::vector<std::string> supported_isas();

// With no name: the one in the environment variable TERCEL_ISA, or else the best.
Isa find_isa(std::string_view name);

// For weights that the others cannot take.
const Int8Kernels& portable_int8_kernels();

}  // namespace tercel::cpu
