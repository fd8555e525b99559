// Compiled once for each instruction set, with TERCEL_ISA as its name, and fusing no multiply-add but by name.

#include "core/cpu/int8/kernels/pools.h"
#include "core/cpu/int8/kernels/products.h"

namespace tercel::cpu::TERCEL_ISA {

extern const Int8Kernels kernels;
constinit const Int8Kernels kernels{
    .name = TERCEL_ISA_NAME,
    .lanes = lanes,
    .panel_width = panel_width,
    .takes_any_weights = takes_any_weights,
    .input_shift = input_shift,
    .place_in_eight = place_in_eight,
    .multiply = multiply,
    .depthwise_input_shift = depthwise_input_shift,
    .splits_even_from_odd = splits_even_from_odd,
    .depthwise = depthwise,
    .rescale = rescale,
    .quantise = quantise,
    .max_pool = max_pool,
    .sum_rows = sum_rows,
};

}  // namespace tercel::cpu::TERCEL_ISA
