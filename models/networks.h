#pragma once

#include "core/base/config.h"
#include "core/io/model.h"
#include "layers/layers.h"

namespace tercel {

// From a batch of scaled images to each head's values before its sigmoid or softmax, [batch, head.width()].
// `options` is the config's `model` section.
using Network = std::vector<Tensor> (*)(const Config& options, const Layers& layers, Tensor images,
                                        const std::vector<Head>& heads);

std::vector<Tensor> resnet8(const Config& options, const Layers& layers, Tensor images, const std::vector<Head>& heads);
std::vector<Tensor> dronet(const Config& options, const Layers& layers, Tensor images, const std::vector<Head>& heads);
std::vector<Tensor> pmtd(const Config& options, const Layers& layers, Tensor images, const std::vector<Head>& heads);

// The one that `options` names as its `type`.
Network find_network(const Config& options);

}  // namespace tercel
