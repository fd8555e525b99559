#include "data/sim/corridor/floor_plan.h"

#include <algorithm>
#include <numeric>

namespace tercel::sim {
namespace {

// All in cells.
constexpr int narrowest = 6, widest = 12, doorway = 5;

// The corridors that run one way across the plan.
struct Line {
  int start, width;

  int end() const { return start + width; }
  float middle() const { return (static_cast<float>(start) + static_cast<float>(width) / 2) * FloorPlan::cell; }
};

std::vector<Line> make_lines(Random& random, int count) {
  std::vector<Line> lines;
  for (int start = 2; std::ssize(lines) < count;
       start = lines.back().end() + static_cast<int>(random.integer(22, 36))) {
    lines.push_back({start, static_cast<int>(random.integer(narrowest, widest))});
  }
  return lines;
}

// From junction (x, y) to the next one east or north.
struct Link {
  int x, y;
  bool north;
  bool operator==(const Link&) const = default;
};

// A random spanning tree, whose leaves are the dead ends, and a few more links that make loops.
std::vector<Link> choose_links(Random& random, int across, int up) {
  std::vector<Link> all, chosen;
  for (int y = 0; y < up; ++y) {
    for (int x = 0; x < across; ++x) {
      if (x + 1 < across) all.push_back({x, y, false});
      if (y + 1 < up) all.push_back({x, y, true});
    }
  }
  random.shuffle(all);
  std::vector<int> group(static_cast<size_t>(across) * up);
  std::iota(group.begin(), group.end(), 0);
  for (const Link& link : all) {
    const int here = link.y * across + link.x;
    const int first = group[here], second = group[here + (link.north ? across : 1)];
    if (first != second || random.chance(0.35F)) chosen.push_back(link);
    std::ranges::replace(group, second, first);
  }
  return chosen;
}

Vec3 metres(int x, int y) { return Vec3{static_cast<float>(x), static_cast<float>(y)} * FloorPlan::cell; }

}  // namespace

FloorPlan::FloorPlan(Random random) {
  const std::vector<Line> xs = make_lines(random, 4), ys = make_lines(random, 3);
  columns_ = xs.back().end() + 2;
  rows_ = ys.back().end() + 2;
  size = metres(columns_, rows_);
  open_.resize(static_cast<size_t>(columns_) * rows_);

  const std::vector<Link> links = choose_links(random, static_cast<int>(xs.size()), static_cast<int>(ys.size()));
  for (const auto& [x, y, north] : links) {
    const Line &far_x = xs[north ? x : x + 1], &far_y = ys[north ? y + 1 : y];
    carve(xs[x].start, ys[y].start, far_x.end() - xs[x].start, far_y.end() - ys[y].start);
    passages.push_back({{xs[x].middle(), ys[y].middle()},
                        {far_x.middle(), far_y.middle()},
                        static_cast<float>(north ? xs[x].width : ys[y].width) * cell});
  }

  for (int y = 0; y + 1 < std::ssize(ys); ++y) {
    for (int x = 0; x + 1 < std::ssize(xs); ++x) {
      std::vector<Link> sides{{x, y, false}, {x, y, true}, {x, y + 1, false}, {x + 1, y, true}};
      std::erase_if(sides, [&](const Link& side) { return !std::ranges::contains(links, side); });
      if (sides.empty() || random.chance(0.45F)) continue;
      const int left = xs[x].end() + 1, right = xs[x + 1].start - 1, near = ys[y].end() + 1, far = ys[y + 1].start - 1;
      carve(left, near, right - left, far - near);
      rooms.push_back({metres(left, near), metres(right, far)});
      random.shuffle(sides);
      sides.resize(std::min<size_t>(sides.size(), 2));
      for (const Link& side : sides) {
        const int width = side.north ? 1 : doorway, depth = side.north ? doorway : 1;
        const auto door_x = static_cast<int>(!side.north   ? random.integer(left + 3, right - 3 - doorway)
                                             : side.x == x ? left - 1
                                                           : right);
        const auto door_y = static_cast<int>(side.north    ? random.integer(near + 3, far - 3 - doorway)
                                             : side.y == y ? near - 1
                                                           : far);
        carve(door_x, door_y, width, depth);
        doorways.push_back(metres(door_x, door_y) + metres(width, depth) * 0.5F);
      }
    }
  }
  trace_walls();
}

bool FloorPlan::is_open(Vec3 point) const {
  return open(static_cast<int>(std::floor(point.x / cell)), static_cast<int>(std::floor(point.y / cell)));
}

void FloorPlan::carve(int x, int y, int width, int depth) {
  for (int row = y; row < y + depth; ++row) std::fill_n(open_.begin() + row * columns_ + x, width, true);
}

void FloorPlan::trace_walls() {
  for (const auto& [east, north] : {std::pair{1, 0}, {0, 1}, {-1, 0}, {0, -1}}) {
    // Going this way, whether there is a wall on the right of the cell.
    const auto walled = [this, dx = east, dy = north](int x, int y) { return open(x, y) && !open(x + dy, y - dx); };
    const Vec3 way = metres(east, north);
    const Vec3 to_rear_right = metres(1 - east + north, 1 - north - east) * 0.5F;
    for (int y = 0; y < rows_; ++y) {
      for (int x = 0; x < columns_; ++x) {
        if (!walled(x, y) || walled(x - east, y - north)) continue;
        int count = 1;
        while (walled(x + count * east, y + count * north)) ++count;
        const Vec3 from = metres(x, y) + to_rear_right;
        walls.push_back({from, from + way * static_cast<float>(count)});
      }
    }
  }
}

}  // namespace tercel::sim
