#pragma once

#include <cstddef>
#include <cstdint>

// The inner loops of preprocessing. kernels/ is compiled once for each instruction set, and all give the same bits.
// They take only plain structs: a shared inline function would be compiled for AVX2 too, and the linker might keep that
// copy for everyone.

namespace tercel::frame {

// Of the widest instruction set.
inline constexpr int vector_bytes = 32;
struct alignas(vector_bytes) Scratch {
  uint16_t lanes[vector_bytes / 2];
};

// One output along an axis: a weighted sum of `count` neighbouring inputs.
struct Taps {
  int first, count;
  const uint16_t* weights;
};
// A longer sum is rounded once, in 32 bits, since the errors of its terms would add up.
inline constexpr int most_rounded_terms = 16;

// What a row of a plane holds.
enum class Samples { single, pairs, triples, yuyv };

struct Plane {
  const uint8_t* pixels;
  ptrdiff_t stride;
  int row_bytes;  // at least vector_bytes
  Samples samples;
  const Taps *down, *across;
  const Taps* chroma_across;  // for yuyv, unless only Y is wanted
};

// From the planes' resized components, such as Y, U and V, to the output's channels.
struct Colours {
  enum class Rule {
    copy,        // channel c is component sources[c]
    sum,         // one channel, from all the components
    yuv_to_rgb,  // whose green subtracts U and V
  };
  Rule rule;
  int components, channels;
  int sources[3];
  uint16_t gains[3][3];  // [channel][component], with 14 bits of fraction
  int16_t offsets[3];    // with 6
};

struct Resampling {
  Plane planes[3];
  int plane_count;
  Colours colours;
  int width, height;
  uint8_t* out;
};

// A value for each of a square's eight symmetries. The Radon transform gives them all the same weights, so they share
// vector instructions, and nothing is gathered.
struct alignas(32) Eight {
  float of[8];
};
struct RayTerm {
  int32_t source;
  float weight;
};
// From one bin of a projection to the next.
struct Stretch {
  Eight start, slope;
};
inline constexpr int radon_angles = 100;
inline constexpr int padded_angles = 104;
// Those from 0 to 45 degrees, from which the symmetries give all others.
inline constexpr int base_angles = radon_angles / 4 + 1;
// A ray has a multiple of this many terms, so that no sum waits for its own last addition.
inline constexpr int ray_sums = 4;

struct BackProjection {
  const Stretch* stretches;  // [base angle][2 * origin]
  int origin, reach;
  float cosines[32], sines[32];  // padded to whole vectors
};

struct Kernels {
  const char* name;
  // Rows of the output that are made together.
  int band;
  size_t (*scratch_size)(const Resampling& work);
  void (*resample)(const Resampling& work, int first_row, int end_row, Scratch* scratch);

  void (*project)(const Eight* points, const RayTerm* terms, const int* ray_ends, int rays, Eight* sums);
  // Along the first axis of [bins][padded_angles], with a ramp that is given its middle and is zero at even distances.
  void (*filter)(const float* projections, const float* ramp, int bins, float* filtered);
  // For the points of the rows from -reach to 0.
  void (*back_project)(const BackProjection& work, Eight* points);
};

}  // namespace tercel::frame
