// Filtering of virtual textures, written in what GLSL and HLSL share. Include tessera.glsl or
// tessera.hlsl, not this file.
//
// A sample has two steps. A lookup marks the page that it wants and finds the resident ones, once
// for all layers. tessera_layer() then takes bilinear taps from those pages.
//
// Anisotropic filtering is a row of taps along the footprint's long axis. In the finer of two mips
// the row can be twice as long as a page's border allows, so it is cut into two runs, each with the
// page under its own middle:
//
//   finer mip     o o o o | o o o o      runs `first` and `second`
//   coarser mip   o o o o   o o o o      run `coarse`, half as many texels long

#include "pages.inc"

// A footprint that is a point asks for no mip that is more than 2^this pages wide.
#define TESSERA_POINT_PAGES_LOG2 2.0
// A point's gradients are within both limits: 16 float epsilons of its uv, and 1/64 texel. The first
// alone would take in a very wide texture at any magnification, the second any texture seen closely.
#define TESSERA_POINT_ROUNDING (16.0 / 8388608.0)
#define TESSERA_POINT_TEXELS (1.0 / 64.0)

// How far from a slot's edge a tap stays: at the centre of the outermost texel.
#ifndef TESSERA_SLOT_INSET
#define TESSERA_SLOT_INSET 0.5
#endif

// How one view, or one draw, samples.
struct TesseraView {
  float bias;        // Added to the level of detail.
  float weight;      // What a pixel counts for when the pool cannot hold every page.
  float anisotropy;  // The most taps in a mip. A texture allows twice its border.
  bool trilinear;    // False: only the nearest mip.
  bool elliptical;   // Without anisotropy, the footprint's long axis picks the mip, not dx or dy.
  uint phase;        // The pixel's place in its 4 x 4 block. One place a frame counts coverage.
};

// Evenly spaced taps in one resident page.
struct TesseraRun {
  uint taps;     // 0: nothing to fetch.
  float weight;  // Of each tap.
  uint mip;
  uint entry;
  uint first_layer;
  uvec4 next_layers;
  float edge;  // Of the page's slots. This and the rest are in texels.
  vec2 start;  // From the slot's corner.
  vec2 stride;
};

struct TesseraLookup {
  TesseraTexture of;
  uint taps;  // In each mip.
  TesseraRun first;
  TesseraRun second;
  TesseraRun coarse;
  float missing;  // The fallback's weight.
  uint wanted_mip;
  uint marked_level;   // The high word of the marked pages' keys. 0: none.
  uvec3 marked_pages;  // Their low words: under the middle, `first` and `second`.
  vec2 pixel_size;     // In uv.
};

// The defaults, for the invocation that shades `pixel`.
TesseraView tessera_view(uvec2 pixel) {
  TesseraView view;
  view.bias = 0.0;
  view.weight = 1.0;
  view.anisotropy = 8.0;
  view.trilinear = true;
  view.elliptical = tessera_records[2].x != 0u;
  view.phase = (pixel.y & 3u) << 2u | (pixel.x & 3u);
  return view;
}

// A weight that favours what is near and in the middle of the view. `from_eye` leads from the eye
// to the surface and `forward` has length 1. It halves at 45 degrees, and at `half_distance`.
float tessera_coverage_hint(vec3 from_eye, vec3 forward, float half_distance) {
  const float range = max(length(from_eye), 1e-20);
  const float cosine = max(dot(from_eye, forward), 0.0) / range;
  return cosine * cosine * half_distance / (half_distance + range);
}

uint tessera_coverage(TesseraView view) {
  const bool counts = view.phase == tessera_records[0].z >> 28u;
  return counts ? uint(16.0 * clamp(view.weight, 0.0, 16.0) + 0.5) : 0u;
}

// Raises `lod` by 1 for each missing mip, and by a part of 1 for each that is still fading in. The
// result changes smoothly with time, in whatever order the mips arrive.
float tessera_faded(TesseraTexture of, vec4 wrapped, float lod, uint wanted_mip) {
  float held_back = 0.0;
  for (uint mip = uint(lod); mip + 1u < tessera_mips(of); ++mip) {
    uvec4 cell;
    if (tessera_find(tessera_place(of, wrapped, mip), cell) == TESSERA_NO_ENTRY) {
      held_back += 1.0;
      if (mip >= wanted_mip) tessera_note_degraded();
      continue;
    }
    // A page can arrive between the reading of the frame's clock and of its table.
    const uint arrival = cell.w & ~TESSERA_ARRIVAL_HELD;
    const float age = abs(float(int(tessera_records[0].w - arrival))) / float(tessera_records[1].w);
    if (age >= 1.0) break;
    held_back += 1.0 - age;
  }
  return max(lod, floor(lod) + held_back);
}

// Rounds to 1/256 texel, which is the precision of samplers. Adding a slot's corner is then exact, so
// no result depends on its slot. Floats near 49152 are 1/256 apart, and this is faster than round().
vec2 tessera_snap(vec2 texels) {
  precise vec2 snapped = texels + 49152.0;
  snapped -= 49152.0;
  return snapped;
}

TesseraRun tessera_no_run() {
  TesseraRun run;
  run.taps = 0u;
  run.weight = 0.0;
  run.mip = 0u;
  run.entry = 0u;
  run.first_layer = 0u;
  run.next_layers = uvec4(0u, 0u, 0u, 0u);
  run.edge = 0.0;
  run.start = vec2(0.0, 0.0);
  run.stride = vec2(0.0, 0.0);
  return run;
}

// A run around `place`, which is `wrapped` in `mip`. If that page is missing, the run is in its nearest
// resident ancestor, or its weight goes to the fallback. No tap ever reaches a neighbouring slot.
TesseraRun tessera_run(inout TesseraLookup lookup, TesseraPlace place, vec4 wrapped, uint mip,
                       vec2 stride, uint taps, float weight) {
  TesseraRun run;
  run.taps = taps;
  run.entry = place.hash & tessera_records[0].x;
  uvec4 cell = tessera_table[run.entry];
  while (cell.x != place.key.x || cell.y != place.key.y || !tessera_may_read(cell)) {
    ++run.entry;
    if (cell.y == 0u) {
      if (mip >= lookup.wanted_mip) tessera_note_degraded();
      if (++mip >= tessera_mips(lookup.of)) {
        lookup.missing += weight * float(taps);
        run.taps = 0u;
        break;
      }
      place = tessera_place(lookup.of, wrapped, mip);
      run.entry = place.hash;
    }
    run.entry &= tessera_records[0].x;
    cell = tessera_table[run.entry];
  }
  run.weight = weight;
  run.mip = mip;
  run.first_layer = cell.z;
  run.next_layers = uvec4(0u, 0u, 0u, 0u);
  if (run.taps != 0u && tessera_layers(lookup.of) > 1u)
    run.next_layers = tessera_table[run.entry + tessera_records[0].x + 1u];
  run.edge = float(tessera_records[TESSERA_FIRST_ATLAS_CELL + (cell.z >> 22u)].y);

  const vec2 middle = place.in_page + tessera_border(lookup.of);
  // At the very centre of the slot's last texel, the sampler would read the next slot with a weight
  // of 0, which may let a NaN through. With no border the step back shows, so it is smaller there.
  const float step_back = clamp(tessera_border(lookup.of), 0.25, 1.0) * (1.0 / 256.0);
  run.start = min(tessera_snap(max(middle, TESSERA_SLOT_INSET)), run.edge - TESSERA_SLOT_INSET - step_back);
  run.stride = vec2(0.0, 0.0);
  if (taps > 1u) {
    const float steps = float(taps - 1u);
    const vec2 reach = 0.5 * steps * stride * place.scale;
    const float margin = TESSERA_SLOT_INSET + steps * (1.0 / 256.0);  // With room for snapping the stride.
    run.start = tessera_snap(clamp(middle - reach, margin, run.edge - margin));
    run.stride = tessera_snap((clamp(middle + reach, margin, run.edge - margin) - run.start) / steps);
  }
  return run;
}

// Resolves `taps` taps around `uv`, `stride` apart. No mip finer than `finest_asked` is asked for.
TesseraLookup tessera_resolve(TesseraView view, TesseraTexture of, vec2 uv, float lod, vec2 stride,
                              uint taps, float finest_asked) {
  TesseraLookup lookup;
  lookup.of = of;
  lookup.taps = taps;
  lookup.first = tessera_no_run();
  lookup.second = tessera_no_run();
  lookup.coarse = tessera_no_run();
  lookup.missing = 1.0;
  lookup.wanted_mip = 0u;
  lookup.marked_level = 0u;
  lookup.marked_pages = uvec3(0u, 0u, 0u);
  lookup.pixel_size = vec2(0.0, 0.0);
  if (tessera_mips(of) == 0u) {
    if (tessera_field(of, TESSERA_SHAPE_PENDING, 1u) != 0u) tessera_note_degraded();
    return lookup;
  }

  const float last_mip = float(tessera_mips(of) - 1u);
  lod += view.bias;
  lod = lod > 0.0 ? min(lod, last_mip) : 0.0;
  if (!view.trilinear) lod = ceil(lod - 0.5);
  const float asked = clamp(finest_asked, lod, last_mip);
  lookup.wanted_mip = uint(asked);
  // Other frames may use a finer mip that happens to be resident.
  if (tessera_frame_is_exact()) lod = asked;
  const vec4 middle = tessera_wrapped(of, uv);
  TesseraPlace place = tessera_place(of, middle, lookup.wanted_mip);
  tessera_mark(place.key, place.hash, tessera_coverage(view));
  lookup.marked_level = place.key.y;
  lookup.marked_pages = place.key.xxx;

  // A negative bias or a short chain of mips can leave taps more than two texels apart. The row is
  // then shortened to that spacing, so that each half of it fits within a page's border.
  uint first_taps = taps;
  vec4 first_middle = middle;
  vec4 second_middle = middle;
  if (taps > 1u) {
    const vec2 texels = abs(stride) * vec2(max(of.size >> lookup.wanted_mip, 1u));
    const float spacing = max(texels.x, texels.y);
    stride *= min(2.0 / spacing, 1.0);
    if (min(spacing, 2.0) * float(taps - 1u) > 2.0 * tessera_border(of) - 1.0) {
      first_taps = taps / 2u;
      first_middle = tessera_wrapped(of, uv - 0.5 * float(taps - first_taps) * stride);
      second_middle = tessera_wrapped(of, uv + 0.5 * float(first_taps) * stride);
      place = tessera_place(of, first_middle, lookup.wanted_mip);
      const TesseraPlace second_place = tessera_place(of, second_middle, lookup.wanted_mip);
      tessera_mark(place.key, place.hash, 0u);
      tessera_mark(second_place.key, second_place.hash, 0u);
      lookup.marked_pages.yz = uvec2(place.key.x, second_place.key.x);
    }
  }

  if (tessera_records[1].w != 0u) lod = tessera_faded(of, middle, lod, lookup.wanted_mip);
  const uint mip = uint(lod);
  const float share = 1.0 / float(taps);
  const float blend = fract(lod) * share;
  lookup.missing = 0.0;
  if (mip != lookup.wanted_mip) place = tessera_place(of, first_middle, mip);
  const TesseraRun first = tessera_run(lookup, place, first_middle, mip, stride, first_taps, share - blend);
  lookup.first = first;
  if (first_taps < taps) {
    const TesseraRun second = tessera_run(lookup, tessera_place(of, second_middle, mip), second_middle,
                                          mip, stride, taps - first_taps, share - blend);
    lookup.second = second;
  }
  if (blend > 0.0) {
    const TesseraRun coarse =
        tessera_run(lookup, tessera_place(of, middle, mip + 1u), middle, mip + 1u, stride, taps, blend);
    lookup.coarse = coarse;
  }
  return lookup;
}

// For any stage: a lookup at an explicit level of detail.
TesseraLookup tessera_lookup_lod(TesseraView view, uint texture_index, vec2 uv, float lod) {
  const TesseraTexture of = tessera_texture(texture_index, uv);
  return tessera_resolve(view, of, uv, lod, vec2(0.0, 0.0), 1u, 0.0);
}

// For any stage: a lookup with the change of `uv` from one pixel to the next, across and down.
TesseraLookup tessera_lookup_grad(TesseraView view, uint texture_index, vec2 uv, vec2 dx, vec2 dy) {
  // Before `uv` is made relative to its UDIM tile.
  const float rounding = TESSERA_POINT_ROUNDING * max(abs(uv.x), abs(uv.y));
  const TesseraTexture of = tessera_texture(texture_index, uv);
  const vec2 size = vec2(of.size);
  const vec2 squares = vec2(dot(dx * size, dx * size), dot(dy * size, dy * size));
  const float longer = max(squares.x, squares.y);
  float lod = 0.5 * log2(longer);
  vec2 stride = vec2(0.0, 0.0);
  uint taps = 1u;
  float finest_asked = 0.0;
  if (!(squares.x + squares.y < 1e18)) {
    lod = 64.0;
  } else if (longer <= TESSERA_POINT_TEXELS * TESSERA_POINT_TEXELS &&
             max(max(abs(dx.x), abs(dx.y)), max(abs(dy.x), abs(dy.y))) <= rounding) {
    // A point. Each of a million tiny triangles may have one uv of its own, and would want a page of
    // mip 0. Interpolation leaves such a uv with gradients of a few rounding errors, not of zero.
    lod = -64.0;
    finest_asked = ceil(log2(max(size.x, size.y)) - float(tessera_page_shift(of)) -
                        TESSERA_POINT_PAGES_LOG2);
  } else if ((view.anisotropy > 1.0 || view.elliptical) && squares.x + squares.y > 1.0) {
    // The footprint is an ellipse, and a rolled camera turns its axes away from dx and dy.
    const float skew = dot(dx * size, dy * size);
    const float excess = 0.5 * (squares.x - squares.y);
    const float spread = sqrt(excess * excess + skew * skew);
    const float mean = 0.5 * (squares.x + squares.y);
    float widest = mean + spread;
    if (view.anisotropy >= 2.0) {
      const float most = clamp(2.0 * tessera_border(of), 1.0, floor(view.anisotropy));
      const float ratio = clamp(sqrt(widest / max(mean - spread, 1.0)), 1.0, most);
      widest /= ratio * ratio;
      // The outer taps stay half a tap's width inside the footprint, so the row grows from a point
      // and nothing pops where a tap is added.
      taps = uint(ratio + 0.95);
      if (taps > 1u) {
        const vec2 axis = normalize(excess > 0.0 ? vec2(spread + excess, skew) : vec2(skew, spread - excess));
        stride = (axis.x * dx + axis.y * dy) * ((ratio - 1.0) / (ratio * float(taps - 1u)));
      }
    }
    lod = 0.5 * log2(widest);
  }
  TesseraLookup lookup = tessera_resolve(view, of, uv, lod, stride, taps, finest_asked);
  lookup.pixel_size = abs(dx) + abs(dy);
  return lookup;
}

// For fragment shaders, in uniform control flow.
#if defined(TESSERA_IN_FRAGMENT) && defined(TESSERA_WRITES_MARKS)
#include "quad.inc"
TesseraLookup tessera_lookup(TesseraView view, uint texture_index, vec2 uv) {
  return tessera_mark_quad(view, tessera_lookup_grad(view, texture_index, uv, TESSERA_DDX(uv), TESSERA_DDY(uv)));
}
#else
// A macro, because stages without derivatives could not compile the function.
#define tessera_lookup(view, texture_index, uv) \
  tessera_lookup_grad(view, texture_index, uv, TESSERA_DDX(uv), TESSERA_DDY(uv))
#endif

// The masks are for NVIDIA's OpenGL, which refuses a constant index out of range even in dead code.
uint tessera_slot(TesseraRun run, uint layer) {
  if (layer == 0u) return run.first_layer;
  if (layer <= 4u) return run.next_layers[(layer - 1u) & 3u];
  return run.taps == 0u ? 0u : tessera_table[run.entry + 2u * (tessera_records[0].x + 1u)][(layer - 5u) & 3u];
}

// A run's first tap in the slot's atlas.
vec2 tessera_first_tap(TesseraRun run, uint slot) {
  return vec2(uvec2(slot & 0x7ffu, slot >> 11u & 0x7ffu)) * run.edge + run.start;
}

vec4 tessera_tap(uint slot, vec2 in_texels) {
  return tessera_fetch_atlas(TESSERA_DESCRIPTOR_OF(slot >> 22u), in_texels);
}

// One layer of what was looked up.
vec4 tessera_layer(TesseraLookup lookup, uint layer) {
  vec4 color = vec4(0.0, 0.0, 0.0, 0.0);
  float missing = 1.0;
  if (layer < tessera_layers(lookup.of)) {
    const uint fine_slot = tessera_slot(lookup.first, layer);
    const uint coarse_slot = tessera_slot(lookup.coarse, layer);
    vec2 fine_at = tessera_first_tap(lookup.first, fine_slot);
    vec2 coarse_at = tessera_first_tap(lookup.coarse, coarse_slot);
    for (uint tap = 0u; tap < lookup.taps; ++tap) {
      // Both fetches start before either is used, so that they wait for memory together.
      vec4 fine = vec4(0.0, 0.0, 0.0, 0.0);
      vec4 coarse = vec4(0.0, 0.0, 0.0, 0.0);
      if (tap < lookup.first.taps) fine = tessera_tap(fine_slot, fine_at);
      if (lookup.coarse.taps != 0u) coarse = tessera_tap(coarse_slot, coarse_at);
      color += fine * lookup.first.weight + coarse * lookup.coarse.weight;
      fine_at += lookup.first.stride;
      coarse_at += lookup.coarse.stride;
    }
    if (lookup.second.taps != 0u) {
      const uint slot = tessera_slot(lookup.second, layer);
      vec2 at = tessera_first_tap(lookup.second, slot);
      for (uint tap = 0u; tap < lookup.second.taps; ++tap, at += lookup.second.stride)
        color += tessera_tap(slot, at) * lookup.second.weight;
    }
    // Every fetch above has a part in color.x.
    if (tessera_holds_lease_after(color.x)) {
      missing = lookup.missing;
    } else {
      color = vec4(0.0, 0.0, 0.0, 0.0);
      tessera_note_degraded();
    }
  }
  if (missing > 0.0) color += missing * tessera_fallback(lookup.of, layer);
  return color;
}

// For any stage: one layer, trilinearly. A hash of `uv` stands in for the pixel.
vec4 tessera_sample_lod(uint texture_index, uint layer, vec2 uv, float lod) {
  const uint scattered = tessera_hash(floatBitsToUint(uv.x), floatBitsToUint(uv.y));
  const TesseraView view = tessera_view(uvec2(scattered, scattered >> 2u));
  return tessera_layer(tessera_lookup_lod(view, texture_index, uv, lod), layer);
}

#include "debug.inc"
