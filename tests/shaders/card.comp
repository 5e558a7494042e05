#version 450
#extension GL_GOOGLE_include_directive : require
#include "tessera/tessera.glsl"

#include "card.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(set = 1, binding = 1, rgba8) writeonly uniform image2D picture;

void main() {
#ifdef CENSUS
  // The frame's marks and their coverage, as the first two pixels.
  if (gl_LocalInvocationIndex != 0u) return;
  uvec2 sums = uvec2(0u);
  for (uint cell = 1u; cell <= tessera_records[0].y + 1u; ++cell)
    sums += uvec2(tessera_marks[cell].w, tessera_marks[cell].z);
  imageStore(picture, ivec2(0, 0), unpackUnorm4x8(sums.x));
  imageStore(picture, ivec2(1, 0), unpackUnorm4x8(sums.y));
#else
  const vec2 pixel = vec2(gl_GlobalInvocationID.xy) + 0.5;
  const vec2 dx = uv_at(pixel + vec2(0.5, 0.0)) - uv_at(pixel - vec2(0.5, 0.0));
  const vec2 dy = uv_at(pixel + vec2(0.0, 0.5)) - uv_at(pixel - vec2(0.0, 0.5));
  imageStore(picture, ivec2(pixel), virtual_color(gl_GlobalInvocationID.xy, uv_at(pixel), dx, dy));
#endif
}
