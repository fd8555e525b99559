#include "models/networks.h"

#include <array>

namespace tercel {
namespace {

enum class Takes : uint8_t { frame, sequence, either };
enum class Gives : uint8_t { numbers, masks, poses, anything };

struct Entry {
  const char* type;
  NetworkFunction* build;
  Gives gives = Gives::numbers;
  Takes takes = Takes::frame;
};

constexpr std::array networks{
    Entry{"alexnet", alexnet},
    Entry{"alexnet-3fcs", alexnet_3fcs},
    Entry{"cnn", cnn},
    Entry{"cnn3d", cnn3d, Gives::numbers, Takes::sequence},
    Entry{"deeplab-v2", deeplab_v2, Gives::masks},
    Entry{"deeplab-v3-large", deeplab_v3_large, Gives::masks},
    Entry{"dronet", dronet},
    Entry{"fcnn", fcnn},
    Entry{"gru", cnn_gru, Gives::numbers, Takes::sequence},
    Entry{"imported", imported, Gives::anything, Takes::either},
    Entry{"layers", layer_list, Gives::anything, Takes::either},
    Entry{"lraspp-large", lraspp_large, Gives::masks},
    Entry{"lraspp-small", lraspp_small, Gives::masks},
    Entry{"mavnet", mavnet},
    Entry{"mobilenet-v2", mobilenet_v2},
    Entry{"mobilenet-v3-large", mobilenet_v3_large},
    Entry{"mobilenet-v3-small", mobilenet_v3_small},
    Entry{"pmtd", pmtd},
    Entry{"pose", pose_net, Gives::poses},
    Entry{"resnet8", resnet8},
    Entry{"tiny-dronet", tiny_dronet},
};

Gives needed_by(const Head& head) {
  if (head.type == Head::Type::segmentation) return Gives::masks;
  return head.type == Head::Type::pose ? Gives::poses : Gives::numbers;
}

void check_fit(const Entry& network, const Config& options, Tensor images, const std::vector<Head>& heads) {
  const auto refuse = [&](const std::string& cause) { options.fail("type", network.type + cause); };
  const bool is_sequence = images.rank() == 5;
  if (network.takes == Takes::frame && is_sequence) refuse(" sees one frame at a time; leave out input.frames");
  if (network.takes == Takes::sequence && !is_sequence) refuse(" sees a sequence; set input.frames to 2 or more");
  for (const Head& head : heads) {
    if (network.gives != Gives::anything && network.gives != needed_by(head))
      refuse(" cannot have the head '" + head.name + "', of type " + head.type_name());
  }
}

const Entry& find_entry(const Config& options) {
  std::vector<std::string> types;
  types.reserve(networks.size());
  for (const Entry& network : networks) types.emplace_back(network.type);
  options.require<std::string>("type");
  return networks[options.choice("type", types)];
}

}  // namespace

bool is_imported(const Config& options) { return find_entry(options).build == imported; }

bool has_mobilenet(const Config& options) {
  constexpr std::array builds{mobilenet_v2, mobilenet_v3_large, mobilenet_v3_small, lraspp_large,
                              lraspp_small, deeplab_v2,         deeplab_v3_large,   pose_net};
  return std::ranges::contains(builds, find_entry(options).build);
}

Network find_network(const Config& options) {
  const Entry& network = find_entry(options);
  return [&network](const Config& section, const Layers& layers, Tensor images, const std::vector<Head>& heads) {
    check_fit(network, section, images, heads);
    return network.build(section, layers, images, heads);
  };
}

}  // namespace tercel
