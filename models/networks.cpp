#include "models/networks.h"

namespace tercel {

Network find_network(const Config& options) {
  const std::map<std::string, Network> networks{{"dronet", dronet}, {"pmtd", pmtd}, {"resnet8", resnet8}};
  std::vector<std::string> names;
  names.reserve(networks.size());
  for (const auto& network : networks) names.push_back(network.first);
  options.require<std::string>("type");
  return networks.at(names[options.choice("type", names)]);
}

}  // namespace tercel
