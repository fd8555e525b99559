#pragma once

#include <variant>

#include "core/cuda/kernels/depthwise.h"
#include "core/cuda/kernels/elementwise.h"
#include "core/cuda/kernels/formulas.h"
#include "core/cuda/kernels/resized_loss.h"
#include "core/cuda/kernels/rows.h"
#include "core/cuda/kernels/stem.h"
#include "core/cuda/kernels/windows.h"

namespace tercel::cuda {

template <int width, int taps, int stride>
using DepthwiseSum = Sum<DepthwiseWeightGradBody<width, taps, stride>>;

template <int... width>
using KernelsOfWidths =
    std::variant<PixelsBody, NoiseBody, SharedBody<ShiftBody>, SharedBody<UniformBody>, SharedBody<SoftmaxBody>,
                 SharedBody<CrossEntropyBody>, SharedBody<RankBody>, SharedBody<CrossEntropyGradBody>,
                 SharedBody<ConcatBody>, SharedBody<ResponseNormBody>, SharedBody<ResizeBody>,
                 SharedBody<ResizeGradBody>, SharedBody<PermuteBody>, SharedBody<ArgMaxBody>,
                 // rearranging weights, and the segmentation loss
                 TransposeBody, ResizedLossBody,
                 // stems
                 StemBody<false>, ResNetStem<StemBody<false>, 1>, ResNetStem<StemBody<false>, 3>, StemBody<true>,
                 ResNetStem<StemBody<true>, 1>, ResNetStem<StemBody<true>, 3>, StemWeightGradBody,
                 ResNetStem<StemWeightGradBody, 1>, ResNetStem<StemWeightGradBody, 3>,
                 // packed
                 FormulaBody<width>..., Sum<SumBody<width>>..., Sum<MomentsBody<width>>..., NormaliseBody<width>...,
                 Sum<NormaliseSumsBody<width>>..., NormaliseGradBody<width>..., PoolBody<width>...,
                 PoolGradBody<width>..., Sum<ConvBody<width>>..., InputGradBody<width>...,
                 Sum<WeightGradBody<width>>..., ReframeBody<width>...,
                 // depthwise
                 DepthwiseBody<width, 1, 1>..., DepthwiseBody<4, 3, 1>, DepthwiseBody<4, 3, 2>, DepthwiseBody<4, 5, 1>,
                 DepthwiseBody<4, 5, 2>, DepthwiseSum<width, 1, 1>..., DepthwiseSum<4, 3, 1>, DepthwiseSum<4, 3, 2>,
                 DepthwiseSum<4, 5, 1>, DepthwiseSum<4, 5, 2>>;

// Any of our own kernels, with its arguments. A body listed here is built for the GPU and for the tests.
using Kernel = KernelsOfWidths<1, 4>;

template <class Body>
concept MapBody = requires(Body body) { body.count; };
template <class Body>
concept TileBody = requires(Body body) { body.blocks; };

}  // namespace tercel::cuda
