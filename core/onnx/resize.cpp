// Resize and Upsample. ONNX has many ways to place the outputs; those that our op has use it, and the rest are a
// product with a matrix along each axis.

#include <cmath>

#include "core/onnx/node.h"
#include "core/ops/resizing.h"

namespace tercel::onnx {
namespace {

constexpr int64_t longest_side = 1 << 14;

struct Rule {
  explicit Rule(Node& node)
      : old(node.opset() < 11 || node.type() == "Upsample"),
        mode(node.choice("mode", {"nearest", "linear", "cubic"})),
        grid(node.text("coordinate_transformation_mode", old ? "asymmetric" : "half_pixel")),
        rounding(old ? "floor"
                     : node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        sharpness(node.real("cubic_coeff_a", -0.75)),
        excludes_outside(node.integer("exclude_outside", 0)) {
    node.ignore("extrapolation_value");
    node.expect("antialias", 0);
    node.choice("keep_aspect_ratio_policy", {"stretch"});
  }

  double unrounded(double at, double in, double out, double scale) const {
    if (grid == "asymmetric") return at / scale;
    if (grid == "half_pixel") return (at + 0.5) / scale - 0.5;
    if (grid == "pytorch_half_pixel") return out > 1 ? (at + 0.5) / scale - 0.5 : 0;
    if (grid == "tf_half_pixel_for_nn") return (at + 0.5) / scale;
    if (grid != "align_corners") throw InputError("coordinate_transformation_mode = {} is not supported", grid);
    if (std::abs(in * scale - out) > 1e-3)
      throw InputError("align_corners with scales that give no whole size is not supported, as runtimes differ on it");
    return out > 1 ? at * (in - 1) / (out - 1) : 0;
  }

  double rounded(double place, double scale) const {
    // So that a place which is whole, or a half, but for rounding falls as it would exactly.
    constexpr double slack = 1e-6;
    if (rounding == "ceil" || (old && scale < 1)) return std::ceil(place - slack);
    if (rounding == "floor") return std::floor(place + slack);
    return rounding == "round_prefer_ceil" ? std::floor(place + 0.5 + slack) : std::ceil(place - 0.5 - slack);
  }

  // Where each output lies in the input.
  std::vector<double> places(int64_t in, int64_t out, double scale) const {
    if (out < 1 || std::max(in, out) > longest_side) throw InputError("sizes must be from 1 to {}", longest_side);
    std::vector<double> found(out);
    for (int at = 0; at < out; ++at) {
      const double place = unrounded(at, static_cast<double>(in), static_cast<double>(out), scale);
      found[at] = mode == "cubic"
                      ? place
                      : std::clamp(mode == "nearest" ? rounded(place, scale) : place, 0.0, static_cast<double>(in - 1));
    }
    return found;
  }

  // Of an input that lies this far from the output's place.
  double weight(double distance) const {
    if (mode != "cubic") return std::max(1 - distance, 0.0);
    if (distance <= 1) return ((sharpness + 2) * distance - (sharpness + 3)) * distance * distance + 1;
    return sharpness * (((distance - 5) * distance + 8) * distance - 4);
  }

  // [outputs, inputs]
  Array matrix(const std::vector<double>& places, int64_t in) const {
    Array all(Type{{std::ssize(places), in}});
    for (size_t output = 0; output < places.size(); ++output) {
      const std::span row = all.as().subspan(output * in, in);
      const auto below = static_cast<int64_t>(std::floor(places[output]));
      float total = 0;
      for (int64_t at = below - 1; at <= below + 2; ++at) {
        if (excludes_outside && (at < 0 || at >= in)) continue;
        const auto share = static_cast<float>(weight(std::abs(places[output] - static_cast<double>(at))));
        row[std::clamp<int64_t>(at, 0, in - 1)] += share;
        total += share;
      }
      for (float& share : row) share /= total;
    }
    return all;
  }

  bool old;
  std::string mode, grid, rounding;
  double sharpness;
  bool excludes_outside;
};

using Places = std::map<int64_t, std::vector<double>>;  // for each axis that changes

Places find_places(Node& node, const Rule& rule) {
  const Shape sizes = node.shape(0);
  const Order axes = node.get("axes", plain_order(node.rank(0)));
  const int scales_input = rule.old ? 1 : 2;
  const bool sized = node.has(3);
  const std::vector<double> given = sized                    ? node.known_reals(3)
                                    : node.has(scales_input) ? node.known_reals(scales_input)
                                                             : node.get("scales", std::vector<double>{});
  if (given.size() != axes.size()) throw InputError("it needs a scale or a size for each axis");
  Places places;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = Node::axis_in(axes[i], node.rank(0));
    const auto in = static_cast<double>(sizes[axis]);
    // Runtimes multiply in float.
    const double scale = sized ? given[i] / in : given[i], out = sized ? given[i] : static_cast<float>(in * scale);
    if (scale != 1)
      places[axis] = rule.places(sizes[axis], out >= 1 && out < 1e9 ? static_cast<int64_t>(out) : 0, scale);
  }
  return places;
}

bool lies_at(const ResizeAxis& axis, const std::vector<double>& places) {
  for (int at = 0; at < axis.out; ++at) {
    const ResizeAxis::Source source = axis.source(at);
    if (std::abs(source.low + double{source.share} - (places.empty() ? at : places[at])) > 1e-4) return false;
  }
  return true;
}

std::optional<Laid> by_our_op(const Laid& x, Places places, bool nearest) {
  if (x.rank() != 4 || places.contains(0) || (places.contains(1) && places.contains(3))) return std::nullopt;
  const Order order = places.contains(1) ? plain_order(4) : channels_last(4);
  const Tensor map = x.arranged(order);
  const auto size = [&](int place) {
    return places[order[place]].empty() ? map.dim(place) : std::ssize(places[order[place]]);
  };
  using enum ResizeOptions::Grid;
  for (const auto grid : {half_pixel, corners, origin}) {
    const Tensor y = resize(map, size(1), size(2), {nearest, grid});
    if (lies_at(resizing_of(y).height, places[order[1]]) && lies_at(resizing_of(y).width, places[order[2]]))
      return Laid(y, order);
  }
  return std::nullopt;
}

void resize_axes(Node& node) {
  const Rule rule(node);
  const Places places = find_places(node, rule);
  Laid x = node.input(0);
  const bool ours = !places.empty() && rule.mode != "cubic";
  if (const auto y = ours ? by_our_op(x, places, rule.mode == "nearest") : std::nullopt) return node.give(*y);
  for (const auto& [axis, sources] : places)
    x = product_along(x, axis, node.target().variable("resize", rule.matrix(sources, node.shape(0)[axis]), false));
  node.give(x);
}

}  // namespace

Converters resize_converters() { return {{"Resize", resize_axes}, {"Upsample", resize_axes}}; }

}  // namespace tercel::onnx
