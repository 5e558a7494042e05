// Marks for helper invocations. sampling.inc includes this file in fragment shaders that write marks.
//
// At a triangle's edge, a 2 x 2 quad is filled up with helper invocations, whose writes are dropped.
// What they sample still reaches the picture if the shader takes a derivative of it, as bump mapping
// and dependent lookups do. So in an exact frame each invocation marks the pages of its whole quad.
//
// Keys pass between invocations as derivatives of whole numbers. That is exact, and unlike subgroup
// operations it works on every device.

// Needs uniform control flow.
TesseraLookup tessera_mark_quad(TesseraView view, TesseraLookup lookup) {
  if (!tessera_frame_is_exact()) return lookup;
  // The signs that turn a derivative into the step to the other column, and to the other row.
  const vec2 odd = vec2(uvec2(view.phase & 1u, view.phase >> 2u & 1u));
  const vec2 to_other = (1.0 - 2.0 * odd) * vec2(TESSERA_DDX_FINE(odd.x), TESSERA_DDY_FINE(odd.y));
  uvec3 pages = lookup.marked_pages;
  for (uint done = 0u; done < 3u; ++done, pages = pages.yzx) {
    vec3 parts = vec3(float(pages.x & 0xffffu), float(pages.x >> 16u), float(lookup.marked_level));
    // Round the quad: across, down, and across again.
    for (uint turn = 0u; turn < 3u; ++turn) {
      const vec3 across = to_other.x * TESSERA_DDX_FINE(parts);
      const vec3 down = to_other.y * TESSERA_DDY_FINE(parts);
      parts += turn == 1u ? down : across;
      const uvec2 key = uvec2(uint(parts.y) << 16u | uint(parts.x), uint(parts.z));
      if (key.y != 0u) tessera_mark(key, tessera_hash(key.x, key.y), 0u);
    }
  }
  return lookup;
}
