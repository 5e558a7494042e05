#ifndef TESSERA_TOOLS_BAKE_PLAN_SURVEY_H_
#define TESSERA_TOOLS_BAKE_PLAN_SURVEY_H_

#include <cstdint>

#include "common/base/status.h"
#include "tools/bake/progress.h"
#include "tools/bake/read/image_source.h"
#include "tools/bake/texels.h"

namespace tessera::bake {

// What a first pass over a layer's pixels found. It is the same however the work was shared out.
struct Survey {
  // How the colours do as unit vectors, taken from 0..1 or as they are.
  struct Vectors {
    uint64_t unit = 0;
    uint64_t unit_facing_away = 0;
    uint64_t xy_in_disc = 0;
    uint64_t upright = 0;  // Of very nearly unit length, and facing out.
    double sum_x = 0;      // Over those.
    double sum_y = 0;
  };

  // What is counted only on request.
  struct Extras {
    bool vectors = false;
    bool halves = false;
  };

  uint64_t pixels = 0;
  Pixel lowest = Pixel{} + kLargestHalf;
  Pixel highest = Pixel{} - kLargestHalf;
  float greatest_tint = 0;   // Between two colour channels of one pixel.
  uint64_t not_finite = 0;   // Or beyond what a half holds.
  uint64_t beyond_half = 0;  // No half has exactly that value.
  uint64_t black = 0;
  uint64_t white = 0;

  uint64_t clear = 0;
  uint64_t solid = 0;
  uint64_t blank = 0;  // Alpha is 0, and the colour is that of the last such pixel.
  uint64_t brighter_than_alpha = 0;

  Vectors as_unsigned;
  Vectors as_signed;

  // Counts level 0 of `source` in, or only its first strip.
  Status Add(ImageSource& source, Extras extras, Progress& progress, bool only_first_strip = false);
};

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_PLAN_SURVEY_H_
