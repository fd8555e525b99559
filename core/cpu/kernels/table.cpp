// Compiled once for each instruction set, with TERCEL_ISA as its name.

#include "core/cpu/kernels/classes.h"
#include "core/cpu/kernels/depthwise.h"
#include "core/cpu/kernels/depthwise_lines.h"
#include "core/cpu/kernels/depthwise_squares.h"
#include "core/cpu/kernels/formulas.h"
#include "core/cpu/kernels/multiply.h"
#include "core/cpu/kernels/multiply_grey.h"
#include "core/cpu/kernels/multiply_pairs.h"
#include "core/cpu/kernels/pool.h"
#include "core/cpu/kernels/resize.h"
#include "core/cpu/kernels/response_norm.h"
#include "core/cpu/kernels/rows.h"
#include "core/cpu/kernels/sparse_weight_grad.h"
#include "core/cpu/kernels/weight_grad.h"
#include "core/cpu/kernels/winograd.h"

namespace tercel::cpu::avx2 {
extern const Kernels kernels;
}

namespace tercel::cpu::TERCEL_ISA {

extern const Kernels kernels;
constinit const Kernels kernels{
    .name = TERCEL_ISA_NAME,
    .lanes = lanes,
    .panel_width = panel_width,
    .most_paired = most_paired,
    .narrower = lanes == 16 ? &avx2::kernels : nullptr,
    .multiply = multiply,
    .multiply_pairs = multiply_pairs,
    .multiply_grey = multiply_grey,
    .dot = dot,
    .weight_grad = weight_grad,
    .depthwise = depthwise,
    .depthwise_weight_grad = depthwise_weight_grad,
    .depthwise_row = depthwise_row,
    .depthwise_row_weight_grad = depthwise_row_weight_grad,
    .depthwise_lines = depthwise_lines,
    .copy_panel = copy_panel,
    .gate_panel = gate_panel,
    .winograd_input = winograd_input,
    .winograd_output_grad = transform_image<OutputGradTransform>,
    .winograd_output = winograd_output,
    .winograd_weights = winograd_weights,
    .winograd_weights_grad = winograd_weights_grad,
    .winograd_input_lines = transform_lines<InputTransform>,
    .winograd_weight_lines = transform_lines<WeightTransform>,
    .winograd_output_lines = transform_lines<OutputTransform>,
    .sparse_weight_grad = sparse_weight_grad,
    .pool_row = pool_row,
    .pool_row_grad = pool_row_grad,
    .mix_pixels = mix_pixels,
    .cross_entropy_row = cross_entropy_row,
    .arg_max_row = arg_max_row,
    .classify_cells = classify_cells,
    .from_pixels = from_pixels,
    .uniform = uniform,
    .sum_rows = sum_rows,
    .moment_sums = moment_sums,
    .grad_sums = grad_sums,
    .normalise = normalise,
    .normalise_grad = normalise_grad,
    .response_norm = response_norm,
    .formulas = formulas,
};

}  // namespace tercel::cpu::TERCEL_ISA
