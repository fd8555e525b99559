#include <map>

#include "core/ops/families.h"

namespace tercel {
namespace {

using Registry = std::map<std::string, Op, std::less<>>;

Registry& registry() {
  static Registry ops = [] {
    Registry built_in;
    for (const auto family : {leaf_ops, elementwise_ops, shape_ops, conv_ops, pool_ops, average_pool_ops, resize_ops,
                              response_norm_ops, batch_norm_ops, dropout_ops, class_ops, level_ops, int8_ops}) {
      for (const Op& op : family()) built_in.emplace(op.name, op);
    }
    return built_in;
  }();
  return ops;
}

}  // namespace

const Op& find_op(std::string_view name) {
  const auto found = registry().find(name);
  if (found == registry().end()) throw InputError("there is no op '{}'", name);
  return found->second;
}

std::vector<const Op*> all_ops() {
  std::vector<const Op*> ops;
  for (const auto& entry : registry()) ops.push_back(&entry.second);
  return ops;
}

void register_op(Op op) {
  const std::string name = op.name;
  if (!op.infer || (!op.reference.in_float && !op.lower)) {
    throw InputError("the op '{}' needs a shape rule, and a reference or a lowering", name);
  }
  if (!registry().emplace(name, std::move(op)).second) throw InputError("the op '{}' exists already", name);
}

}  // namespace tercel
