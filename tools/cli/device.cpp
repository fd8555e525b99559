#include "tools/cli/command.h"

namespace tercel::cli {

Device Common::device() const { return choose_device(device_name); }

}  // namespace tercel::cli
