// A network that the config writes out, as a list of layers that read earlier ones by name.

#include <map>
#include <set>

#include "core/base/error.h"
#include "core/base/text.h"
#include "models/heads.h"
#include "models/layer_types.h"

namespace tercel {
namespace {

using Names = std::vector<std::string>;

// The results of the layers so far.
class Results {
 public:
  explicit Results(Tensor images) : names_{image_input}, tensors_{{image_input, images}} {}

  const std::string& last() const { return names_.back(); }
  bool has(const std::string& name) const { return tensors_.contains(name); }
  bool was_read(const std::string& name) const { return read_.contains(name); }

  void add(const std::string& name, Tensor result) {
    names_.push_back(name);
    tensors_.emplace(name, result);
  }

  // `section` and `key` say who asks.
  Tensor read(const std::string& name, const Config& section, const std::string& key) {
    if (!has(name))
      section.fail(key,
                   fmt::format("no earlier layer is named '{}'; did you mean '{}'?", name, nearest_name(name, names_)));
    read_.insert(name);
    return tensors_.at(name);
  }

 private:
  Names names_;
  std::map<std::string, Tensor> tensors_;
  std::set<std::string> read_;
};

Tensor add_entry(const Config& entry, const Layers& layers, const std::string& name, Results& results) {
  if (results.has(name)) entry.fail("name", "the input or an earlier layer has this name");
  if (name.empty() || (name + ".").starts_with("head.")) entry.fail("name", "must not be empty, or start with 'head'");
  std::vector<Tensor> inputs;
  for (const std::string& source : entry.get("from", Names{results.last()}))
    inputs.push_back(results.read(source, entry, "from"));
  try {
    const Tensor result = add_listed_layer(entry, layers, name, inputs);
    entry.refuse_unknown_keys();
    return result;
  } catch (const ShapeError& error) {
    entry.fail("from", error.what());
  }
}

Tensor add_head(const Config& sources, const Layers& layers, const Head& head, Tensor images, Results& results) {
  const auto source = sources.get(head.name, results.last());
  const Tensor x = results.read(source, sources, head.name);
  const auto refuse = [&](const char* cause) {
    sources.fail(head.name, fmt::format("the layer '{}' gives {}, and {}", source, to_string(x.shape()), cause));
  };
  if (x.dim(0) != images.dim(0)) refuse("a head needs one result for a whole sequence; add a gru");
  if (!head.is_map()) return dense_heads(layers, x, {head})[0];
  if (x.rank() != 4) refuse("this head needs a map with a height and a width");
  return head.type == Head::Type::pose ? pose_head(layers, head, x)
                                       : mask_head(layers, head.name, x, images, head.width());
}

}  // namespace

std::vector<Tensor> layer_list(const Config& options, const Layers& layers, Tensor images,
                               const std::vector<Head>& heads) {
  const std::vector<Config> entries = options.sections("layers");
  if (entries.empty()) options.fail("layers", "needs at least one layer");
  Results results(images);
  Names names;
  for (const Config& entry : entries) {
    const std::string& name = names.emplace_back(entry.get("name", std::to_string(names.size())));
    try {
      results.add(name, add_entry(entry, layers, name, results));
    } catch (const InputError& error) {
      throw InputError("{} (in the layer '{}')", error.what(), name);
    }
  }
  const Config sources = options.section("heads");
  std::vector<Tensor> outputs =
      for_each_head(heads, [&](const Head& head) { return add_head(sources, layers, head, images, results); });
  // Such a layer is nearly always a branch whose `from` was forgotten.
  for (size_t i = 0; i < names.size(); ++i) {
    if (!results.was_read(names[i])) entries[i].fail("name", "nothing reads the layer '" + names[i] + "'");
  }
  return outputs;
}

}  // namespace tercel
