#pragma once

#include <array>

#include "models/networks.h"

// The last layers, whose shapes depend on the task. Their names start with "head." and the head's name, which is how
// starting from another model knows to leave them out when the task differs.

namespace tercel {

std::vector<Tensor> for_each_head(const std::vector<Head>& heads, const std::function<Tensor(const Head&)>& output);

// A dense layer for each head.
std::vector<Tensor> dense_heads(const Layers& layers, Tensor features, const std::vector<Head>& heads,
                                Init init = Init::fan_in_uniform);

// A 1x1 convolution to the head's classes, enlarged to the size of the images.
Tensor mask_head(const Layers& layers, const std::string& name, Tensor map, Tensor images, int64_t classes,
                 const ResizeOptions& resizing = {});
// A 1x1 convolution to each cell's box, confidence, quaternion and scale.
Tensor pose_head(const Layers& layers, const Head& head, Tensor map);

// PMTD-Net and its baselines say something of each of these.
inline constexpr std::array view_parts{"left", "centre", "right"};
void expect_label_for_each_part(const Config& options, const std::vector<Head>& heads);
// The logit whose sigmoid is the second value of a softmax over two scores.
Tensor two_way_logit(Tensor scores);

}  // namespace tercel
