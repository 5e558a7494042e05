// Samples the middles of consecutive pages of a texture that is 128 pages square.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "tessera/tessera.glsl"

#include "camera.glsl"

layout(local_size_x = 50) in;
layout(set = 1, binding = 1, rgba8) writeonly uniform image2D picture;

void main() {
  const uint page = first_page + gl_GlobalInvocationID.x;
  const vec4 color = tessera_sample_lod(texture_index, 0u, (vec2(page % 128u, page / 128u) + 0.5) / 128.0, 0.0);
  if (gl_GlobalInvocationID.x == 0u) imageStore(picture, ivec2(0), color);
}
