#pragma once

#include <string_view>

// A feature that needs a heavy library is a module: libtercel_NAME.so, loaded when it is first used. So the program
// starts quickly, and runs on machines that lack the library. A module holds no copy of the program's code; it calls
// the program's own, so there is one op registry and one of each exception type.

// Defines what a module offers: `TERCEL_MODULE(Interface){...};`
#define TERCEL_MODULE(Interface) extern "C" __attribute__((visibility("default"))) const Interface tercel_module

namespace tercel {

const void* module_entry(std::string_view name, std::string_view packages);

// Looks beside the program, in ../lib/tercel from there, and in the build folder. If the module or one of its
// libraries is missing, the InputError says to install `packages`. A module is never unloaded.
template <class Interface>
const Interface& load_module(std::string_view name, std::string_view packages) {
  return *static_cast<const Interface*>(module_entry(name, packages));
}

}  // namespace tercel
