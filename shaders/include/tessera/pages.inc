// From a place in a texture to its page: addressing, the page table and feedback marks.
// Written in what GLSL and HLSL share; sampling.inc includes it.

#define TESSERA_NO_ENTRY 0xffffffffu
#define TESSERA_MARK_PROBES 32u
#define TESSERA_WRAP_REPEAT 0u
#define TESSERA_WRAP_MIRROR 2u

// A texture, or one tile of a UDIM set.
struct TesseraTexture {
  uint index;
  uvec2 size;
  uint shape;
};

// A place in one mip.
struct TesseraPlace {
  uvec2 key;
  uint hash;
  vec2 in_page;  // In texels, from the page's corner without its border.
  vec2 scale;    // Texels for one unit of uv. Negative where the texture is mirrored.
};

uint tessera_field(TesseraTexture of, uint shift, uint bits) {
  return (of.shape >> shift) & ((1u << bits) - 1u);
}
uint tessera_mips(TesseraTexture of) { return tessera_field(of, TESSERA_SHAPE_MIPS, 5u); }
uint tessera_layers(TesseraTexture of) { return tessera_field(of, TESSERA_SHAPE_LAYERS, 4u); }
uint tessera_page_shift(TesseraTexture of) { return tessera_field(of, TESSERA_SHAPE_PAGE_SHIFT, 4u); }
float tessera_border(TesseraTexture of) { return float(tessera_field(of, TESSERA_SHAPE_BORDER, 5u)); }

uint tessera_first_cell(uint index) {
  return TESSERA_FIRST_TEXTURE_CELL + index * TESSERA_CELLS_PER_TEXTURE;
}

// Makes `uv` finite and, in a UDIM set, relative to its tile. Rows count away from 0 <= v < 1 in
// either direction, because a mesh whose v was flipped to point down has its upper rows below zero.
TesseraTexture tessera_texture(uint index, inout vec2 uv) {
  if (!(abs(uv.x) + abs(uv.y) < 1e30)) uv = vec2(0.0, 0.0);
  if (index >= tessera_records[1].z) index = 0u;
  uvec4 record = tessera_records[tessera_first_cell(index)];
  if (record.w != 0u) {
    const vec2 tile = floor(uv);
    if (tile.x >= 0.0 && tile.x < float(TESSERA_UDIM_COLUMNS) && abs(tile.y) < float(record.w)) {
      index += 1u + uint(abs(tile.y)) * TESSERA_UDIM_COLUMNS + uint(tile.x);
      record = tessera_records[tessera_first_cell(index)];
      uv -= tile;
    }
  }
  TesseraTexture of;
  of.index = index;
  of.size = record.xy;
  of.shape = record.z;
  return of;
}

// The wrapped coordinate and its direction. A clamped one stays as it is: beyond the texture's
// edge, its last page repeats the last texel.
vec2 tessera_wrap(float u, uint mode) {
  if (mode == TESSERA_WRAP_REPEAT) return vec2(fract(u), 1.0);
  if (mode != TESSERA_WRAP_MIRROR) return vec2(u, 1.0);
  const float phase = 2.0 * fract(0.5 * u);
  return phase <= 1.0 ? vec2(phase, 1.0) : vec2(2.0 - phase, -1.0);
}

// The wrapped u and v in xy, and their directions in zw.
vec4 tessera_wrapped(TesseraTexture of, vec2 uv) {
  if (tessera_field(of, TESSERA_SHAPE_WRAP_U, 4u) == 0u) return vec4(fract(uv), 1.0, 1.0);
  return vec4(tessera_wrap(uv.x, tessera_field(of, TESSERA_SHAPE_WRAP_U, 2u)),
              tessera_wrap(uv.y, tessera_field(of, TESSERA_SHAPE_WRAP_V, 2u))).xzyw;
}

TesseraPlace tessera_place(TesseraTexture of, vec4 wrapped, uint mip) {
  const vec2 size = vec2(max(of.size >> mip, 1u));
  const float page_size = uintBitsToFloat((127u + tessera_page_shift(of)) << 23u);
  const float per_page = uintBitsToFloat((127u - tessera_page_shift(of)) << 23u);
  // Clamped to the largest float below 1, a coordinate cannot land beyond the last page.
  const uvec2 page = uvec2(clamp(wrapped.xy, 0.0, 0.99999994) * per_page * size);
  TesseraPlace place;
  place.key = uvec2(page.y * 0x10000u + page.x, of.index * 32u + mip);
  place.hash = tessera_hash(place.key.x, place.key.y);
  place.in_page = wrapped.xy * size - vec2(page) * page_size;
  place.scale = wrapped.zw * size;
  return place;
}

bool tessera_frame_is_exact() { return tessera_records[2].y != 0u; }

// Whether the slots were still this client's when `fetched` was read from them. The daemon writes the
// lease word before it rewrites a slot, so the word must be read after the texels, and past the
// shader core's cache. Its address is made to depend on `fetched`, through a zero that the compiler
// cannot know. That orders the two reads for compiler and GPU alike, without a memory barrier.
bool tessera_holds_lease_after(float fetched) {
  const uint zero = floatBitsToUint(fetched) & tessera_records[2].z;
  return tessera_leases[tessera_records[1].x + zero].word < tessera_records[1].y;
}

// Whether a sample may read the page of this table entry. A shader that cannot mark would find
// whatever other frames left resident, so in an exact frame it sees only what is held on purpose.
bool tessera_may_read(uvec4 cell) {
#ifdef TESSERA_WRITES_MARKS
  return true;
#else
  return !tessera_frame_is_exact() || (cell.w & TESSERA_ARRIVAL_HELD) != 0u;
#endif
}

// The index of the page's entry, or TESSERA_NO_ENTRY. `cell` gets the entry's cell in plane 0.
uint tessera_find(TesseraPlace place, out uvec4 cell) {
  const uint mask = tessera_records[0].x;
  uint entry = place.hash & mask;
  cell = tessera_table[entry];
  while (cell.x != place.key.x || cell.y != place.key.y) {
    if (cell.y == 0u) return TESSERA_NO_ENTRY;
    entry = (entry + 1u) & mask;
    cell = tessera_table[entry];
  }
  return entry;
}

bool tessera_gives_feedback() {
#ifdef TESSERA_NO_FEEDBACK
  return tessera_frame_is_exact();
#else
  return true;
#endif
}

// Asks for a page. After a page's first pixel this is one load, so every pixel can afford it, and
// no surface is too thin to be seen.
//
// A cell is claimed with one 32-bit atomic for each word of the key, and is ours if both words were
// empty or already ours. A key keeps its cell while frames go on marking it, so that thousands of
// invocations do not race to claim it again in every frame.
void tessera_mark(uvec2 page_key, uint hash, uint coverage) {
#ifdef TESSERA_WRITES_MARKS
  const uvec4 frame = tessera_records[0];
  if (frame.y == 0u || !tessera_gives_feedback()) return;
  // The salt changes after an overflow, so that the same pages are not left out again.
  const uint start = hash * (frame.z * 16u + 1u) >> 11u;
  const uvec2 key = page_key + uvec2(1u, 0u);
  uint cell = 1u + (start & frame.y);
  uvec4 found = tessera_marks[cell];
  for (uint probe = 1u; found.x != key.x || found.y != key.y; ++probe) {
    if (found.y == 0u) TESSERA_CLAIM(tessera_marks[cell].y, key.y, found.y);
    if (found.y == 0u || found.y == key.y) {
      if (found.x == 0u) TESSERA_CLAIM(tessera_marks[cell].x, key.x, found.x);
      if (found.x == 0u || found.x == key.x) break;
    }
    if (probe == TESSERA_MARK_PROBES) {
      tessera_marks[0].x = 1u;
      return;
    }
    cell = 1u + ((start + probe) & frame.y);
    found = tessera_marks[cell];
  }
  if (found.w == 0u) tessera_marks[cell].w = 1u;
  if (coverage != 0u) TESSERA_ADD(tessera_marks[cell].z, coverage);
#endif
}

void tessera_note_degraded() {
#ifdef TESSERA_WRITES_MARKS
  if (tessera_gives_feedback() && tessera_marks[0].y == 0u) tessera_marks[0].y = 1u;
#endif
}

vec4 tessera_fallback(TesseraTexture of, uint layer) {
  const uvec4 pair = tessera_records[tessera_first_cell(of.index) + 1u + min(layer, 7u) / 2u];
  const uvec2 halves = (layer & 1u) == 0u ? pair.xy : pair.zw;
  return vec4(unpackHalf2x16(halves.x), unpackHalf2x16(halves.y));
}
