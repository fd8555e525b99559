#include "data/image/kernels/radon.h"
#include "data/image/kernels/resample.h"

namespace tercel::frame::TERCEL_ISA {

extern const Kernels kernels{isa_name, lanes, scratch_size, resample, project, filter, back_project};

}  // namespace tercel::frame::TERCEL_ISA
