#pragma once

#include "deploy/predict/predictor.h"

namespace tercel {

// A predictor of whole windows, with a batch that suits the device, and is no larger than `samples`.
Predictor batch_predictor(const Model& model, int threads, Device device, int64_t samples, bool logits);

}  // namespace tercel
