#pragma once

#include "core/base/config.h"
#include "layers/layers.h"

namespace tercel {

// Adds the layer that one entry of `model.layers` describes. Its variables' names start with `name`.
Tensor add_listed_layer(const Config& entry, const Layers& layers, const std::string& name,
                        const std::vector<Tensor>& inputs);

}  // namespace tercel
