#pragma once

#include "deploy/predict/predictor.h"

namespace tercel {

// The layer that a convolution or a batch normalisation belongs to, after its variables; otherwise empty.
std::string layer_name(Tensor tensor);

// Shows what one layer makes of a picture.
class FeatureViewer {
 public:
  // The layer's maps are taken after the normalisation and activation that follow it. A name that is no layer with
  // maps is an InputError that lists those that are.
  FeatureViewer(const Model& model, const std::string& layer, const PredictorOptions& options);

  // A grey sheet with a tile for each channel, stretched from its lowest value to its highest. For a sequence model
  // the frame fills the whole window.
  Image draw(const ImageView& frame);

 private:
  Preprocessor preprocessor_;
  Program program_;
};

}  // namespace tercel
