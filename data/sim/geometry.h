#pragma once

#include <cmath>
#include <numbers>

// Metres and radians. x is east, y north and z up; yaw is counter-clockwise from east.

namespace tercel::sim {

constexpr float pi = std::numbers::pi_v<float>;

constexpr float radians(float degrees) { return degrees * pi / 180; }

struct Vec3 {
  float x = 0, y = 0, z = 0;

  bool operator==(const Vec3&) const = default;
};

inline Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Vec3 operator*(Vec3 a, float k) { return {a.x * k, a.y * k, a.z * k}; }
inline float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline Vec3 cross(Vec3 a, Vec3 b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
inline float length(Vec3 a) { return std::sqrt(dot(a, a)); }
inline Vec3 unit(Vec3 a) { return a * (1 / length(a)); }
inline Vec3 heading(float yaw) { return {std::cos(yaw), std::sin(yaw), 0}; }

// A body's own axes, as the world sees them.
struct Frame {
  Vec3 origin;
  Vec3 forward{1, 0, 0}, left{0, 1, 0}, up{0, 0, 1};

  // Positive pitch raises the nose, and positive roll the left side.
  static Frame at(Vec3 origin, float yaw, float pitch = 0, float roll = 0) {
    const Vec3 forward = heading(yaw) * std::cos(pitch) + Vec3{0, 0, std::sin(pitch)};
    const Vec3 level_left{-std::sin(yaw), std::cos(yaw), 0};
    const Vec3 left = level_left * std::cos(roll) + cross(forward, level_left) * std::sin(roll);
    return {origin, forward, left, cross(forward, left)};
  }

  Vec3 to_world(Vec3 local) const { return origin + forward * local.x + left * local.y + up * local.z; }
  Vec3 to_local(Vec3 world) const {
    const Vec3 offset = world - origin;
    return {dot(offset, forward), dot(offset, left), dot(offset, up)};
  }
};

}  // namespace tercel::sim
