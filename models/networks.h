#pragma once

#include <functional>

#include "core/base/config.h"
#include "core/io/model.h"
#include "layers/layers.h"

namespace tercel {

// From a batch of scaled images, or of sequences of them, to each head's values before any sigmoid or softmax. These
// are [batch, head.width()], but for a mask's [batch, height, width, classes] and a pose's [batch, rows, columns, 10].
// `options` is the config's `model` section.
using NetworkFunction = std::vector<Tensor>(const Config& options, const Layers& layers, Tensor images,
                                            const std::vector<Head>& heads);
using Network = std::function<NetworkFunction>;

NetworkFunction resnet8, dronet, pmtd, tiny_dronet, alexnet, alexnet_3fcs;
NetworkFunction mavnet;
NetworkFunction fcnn, cnn, cnn_gru, cnn3d;
NetworkFunction pose_net;
NetworkFunction mobilenet_v2, mobilenet_v3_large, mobilenet_v3_small;
NetworkFunction lraspp_large, lraspp_small, deeplab_v3_large, deeplab_v2;
NetworkFunction layer_list, imported;

// The one that `options` names as its `type`. It refuses images and heads of a kind that it is not made for.
Network find_network(const Config& options);

// Whether that network comes from a file, with its weights; and whether it is built on a MobileNet.
bool is_imported(const Config& options);
bool has_mobilenet(const Config& options);

inline double dropout_rate(const Config& options, double fallback, const std::string& key = "dropout") {
  return options.get(key, fallback, {0, 0.99});
}

}  // namespace tercel
