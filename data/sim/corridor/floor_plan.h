#pragma once

#include <vector>

#include "core/base/random.h"
#include "data/sim/geometry.h"

namespace tercel::sim {

// A straight corridor, between the middles of two junctions.
struct Passage {
  Vec3 from, to;
  float width;
};

struct Room {
  Vec3 low, high;
};

// The open side is on the left, going from `from` to `to`.
struct Wall {
  Vec3 from, to;

  float span() const { return length(to - from); }
  // On the floor, `along` metres from its start, and facing away from it.
  Frame frame_at(float along) const {
    const Vec3 way = unit(to - from);
    return {from + way * along, {-way.y, way.x, 0}, way * -1, {0, 0, 1}};
  }
};

// One storey: corridors 1.5 to 3 m wide on a grid of junctions, with loops, corners and dead ends, and rooms between
// them. All of it is connected.
struct FloorPlan {
  explicit FloorPlan(Random random);

  Vec3 size;
  std::vector<Passage> passages;
  std::vector<Room> rooms;
  std::vector<Vec3> doorways;
  std::vector<Wall> walls;

  // In a corridor or a room.
  bool is_open(Vec3 point) const;

  // The plan is carved from square cells, and walls are wherever an open one meets a closed one.
  static constexpr float cell = 0.25F;

 private:
  // In cells: [x, x + width) by [y, y + depth).
  void carve(int x, int y, int width, int depth);
  bool open(int x, int y) const { return x >= 0 && y >= 0 && x < columns_ && y < rows_ && open_[y * columns_ + x]; }
  void trace_walls();

  int columns_ = 0, rows_ = 0;
  std::vector<bool> open_;
};

}  // namespace tercel::sim
