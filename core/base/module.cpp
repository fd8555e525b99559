#include "core/base/module.h"

#include <dlfcn.h>

#include "core/base/error.h"
#include "core/base/files.h"

namespace tercel {

const void* module_entry(std::string_view name, std::string_view packages) {
  std::error_code ignored;
  const fs::path beside = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  for (const fs::path& folder : {beside, beside / "../lib/tercel", fs::path(TERCEL_MODULE_DIR)}) {
    const fs::path file = folder / fmt::format("libtercel_{}.so", name);
    if (!file.is_absolute() || !fs::exists(file, ignored)) continue;
    void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    const void* entry = library ? dlsym(library, "tercel_module") : nullptr;
    if (!entry) throw InputError("{}: cannot load the module ({}); install {}", name, dlerror(), packages);
    return entry;
  }
  throw InputError("{}: Tercel was built without this module; install {}, and build again", name, packages);
}

}  // namespace tercel
