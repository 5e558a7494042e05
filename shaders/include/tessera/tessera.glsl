// Samples Tessera's virtual textures. Define these first where the defaults do not suit:
//
//   TESSERA_SET          the index at which the frame's descriptor set is bound (0)
//   TESSERA_NO_FEEDBACK  asks for no pages and writes nothing
#ifndef TESSERA_GLSL_
#define TESSERA_GLSL_

#extension GL_EXT_nonuniform_qualifier : require

#include "layout.inc"

#ifndef TESSERA_SET
#define TESSERA_SET 0
#endif

layout(set = TESSERA_SET, binding = TESSERA_BINDING_RECORDS) restrict readonly buffer TesseraRecords { uvec4 tessera_records[]; };
layout(set = TESSERA_SET, binding = TESSERA_BINDING_TABLE) restrict readonly buffer TesseraTable { uvec4 tessera_table[]; };
layout(set = TESSERA_SET, binding = TESSERA_BINDING_LEASES) restrict readonly buffer TesseraLeases { uint tessera_leases[]; };
layout(set = TESSERA_SET, binding = TESSERA_BINDING_SAMPLER) uniform sampler tessera_sampler;
layout(set = TESSERA_SET, binding = TESSERA_BINDING_ATLASES) uniform texture2D tessera_atlases[TESSERA_MAX_ATLASES];
#ifndef TESSERA_NO_FEEDBACK
layout(set = TESSERA_SET, binding = TESSERA_BINDING_MARKS) restrict buffer TesseraMarks { uvec4 tessera_marks[]; };
#endif

const uint kTesseraNoEntry = 0xffffffffu;
const uint kTesseraMarkProbes = 32u;

struct TesseraTexture {
  uint index;
  uvec2 size;
  uint shape;
  vec2 uv;  // Wrapped into [0, 1].
};

// A place in one mip.
struct TesseraPlace {
  uvec2 key;
  vec2 in_page;  // In texels, from the page's corner without its border.
};

uint tessera_field(TesseraTexture of, uint shift, uint bits) { return (of.shape >> shift) & ((1u << bits) - 1u); }

float tessera_wrap(float u, uint mode) {
  if (mode == 0u) u = fract(u);
  if (mode == 2u) u = 1.0 - abs(2.0 * fract(0.5 * u) - 1.0);
  return u > 0.0 ? min(u, 1.0) : 0.0;
}

TesseraTexture tessera_texture(uint index, vec2 uv) {
  if (index >= tessera_records[1].z) index = 0u;
  uvec4 record = tessera_records[TESSERA_FIRST_TEXTURE_CELL + index * TESSERA_CELLS_PER_TEXTURE];
  const vec2 tile = floor(uv);
  if (all(greaterThanEqual(tile, vec2(0.0))) && all(lessThan(tile, vec2(TESSERA_UDIM_COLUMNS, record.w)))) {
    index += 1u + uint(tile.y) * TESSERA_UDIM_COLUMNS + uint(tile.x);
    record = tessera_records[TESSERA_FIRST_TEXTURE_CELL + index * TESSERA_CELLS_PER_TEXTURE];
    uv -= tile;
  }
  TesseraTexture result = TesseraTexture(index, record.xy, record.z, uv);
  result.uv = vec2(tessera_wrap(uv.x, tessera_field(result, TESSERA_SHAPE_WRAP_U, 2u)),
                   tessera_wrap(uv.y, tessera_field(result, TESSERA_SHAPE_WRAP_V, 2u)));
  return result;
}

TesseraPlace tessera_place(TesseraTexture of, uint mip) {
  const uint shift = tessera_field(of, TESSERA_SHAPE_PAGE_SHIFT, 4u);
  const uvec2 size = max(of.size >> mip, 1u);
  const vec2 texel = of.uv * vec2(size);
  const uvec2 page = min(uvec2(texel), size - 1u) >> shift;
  return TesseraPlace(uvec2(page.y << 16u | page.x, of.index << 5u | mip), texel - vec2(page << shift));
}

uint tessera_find(uvec2 key) {
  const uint mask = tessera_records[0].x;
  for (uint entry = tessera_hash(key.x, key.y) & mask;; entry = (entry + 1u) & mask) {
    const uvec2 found = tessera_table[entry].xy;
    if (found == key) return entry;
    if (found.y == 0u) return kTesseraNoEntry;
  }
}

// A key is claimed a word at a time. Whoever gets past both words has the cell's final key.
void tessera_mark(uvec2 key, uint coverage) {
#ifndef TESSERA_NO_FEEDBACK
  const uvec4 frame = tessera_records[0];
  if (frame.y == 0u) return;
  const uint start = tessera_hash(key.x + frame.z, key.y);
  key.x += 1u;
  for (uint probe = 0u; probe < kTesseraMarkProbes; ++probe) {
    const uint cell = 1u + ((start + probe) & frame.y);
    uvec2 found = tessera_marks[cell].xy;
    if (found.y == 0u) found.y = atomicCompSwap(tessera_marks[cell].y, 0u, key.y);
    if (found.y != 0u && found.y != key.y) continue;
    if (found.x == 0u) found.x = atomicCompSwap(tessera_marks[cell].x, 0u, key.x);
    if (found.x != 0u && found.x != key.x) continue;
    if (coverage != 0u) atomicAdd(tessera_marks[cell].z, coverage);
    return;
  }
  tessera_marks[0].x = 1u;
#endif
}

void tessera_note_degraded() {
#ifndef TESSERA_NO_FEEDBACK
  if (tessera_marks[0].y == 0u) tessera_marks[0].y = 1u;
#endif
}

vec4 tessera_fallback(TesseraTexture of, uint layer) {
  const uvec4 pair = tessera_records[TESSERA_FIRST_TEXTURE_CELL + of.index * TESSERA_CELLS_PER_TEXTURE + 1u + min(layer, 7u) / 2u];
  const uvec2 halves = (layer & 1u) == 0u ? pair.xy : pair.zw;
  return vec4(unpackHalf2x16(halves.x), unpackHalf2x16(halves.y));
}

// One bilinear tap in `mip`, else in the nearest resident ancestor, else the fallback.
vec4 tessera_tap(TesseraTexture of, uint layer, uint mip) {
  const uvec4 lease = tessera_records[1];
  const bool usable = tessera_leases[lease.x] < lease.y && layer < tessera_field(of, TESSERA_SHAPE_LAYERS, 4u);
  for (; usable && mip < tessera_field(of, TESSERA_SHAPE_MIPS, 5u); ++mip) {
    const TesseraPlace place = tessera_place(of, mip);
    const uint entry = tessera_find(place.key);
    if (entry == kTesseraNoEntry) {
      tessera_note_degraded();
      continue;
    }
    const uint plane = (layer + 3u) / 4u;
    const uint slot = tessera_table[entry + plane * (tessera_records[0].x + 1u)][plane == 0u ? 2u : (layer - 1u) % 4u];
    const uvec4 atlas = tessera_records[TESSERA_FIRST_ATLAS_CELL + (slot >> 22u)];
    const vec2 in_slot = clamp(place.in_page + float(tessera_field(of, TESSERA_SHAPE_BORDER, 5u)), 0.5, float(atlas.y) - 0.5);
    const vec2 corner = vec2(uvec2(slot & 0x7ffu, slot >> 11u & 0x7ffu) * atlas.y);
    return textureLod(nonuniformEXT(sampler2D(tessera_atlases[nonuniformEXT(atlas.x)], tessera_sampler)), (corner + in_slot) * uintBitsToFloat(atlas.zw), 0.0);
  }
  if (tessera_leases[lease.x] >= lease.y || tessera_field(of, TESSERA_SHAPE_PENDING, 1u) != 0u) tessera_note_degraded();
  return tessera_fallback(of, layer);
}

// Samples one layer trilinearly at an explicit level of detail, and asks for its page.
vec4 tessera_sample_lod(uint texture_index, uint layer, vec2 uv, float lod) {
  const TesseraTexture of = tessera_texture(texture_index, uv);
  const uint mips = tessera_field(of, TESSERA_SHAPE_MIPS, 5u);
  lod = lod > 0.0 ? min(lod, float(max(mips, 1u) - 1u)) : 0.0;
  const uint mip = uint(lod);
  if (mips != 0u) tessera_mark(tessera_place(of, mip).key, 1u);
  const vec4 fine = tessera_tap(of, layer, mip);
  return lod == float(mip) ? fine : mix(fine, tessera_tap(of, layer, mip + 1u), lod - float(mip));
}

#endif  // TESSERA_GLSL_
