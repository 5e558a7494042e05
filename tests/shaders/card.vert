// A triangle over the whole frame: the wall. Then one behind it, or in front.
#version 450
#extension GL_GOOGLE_include_directive : require
#ifdef SAMPLES
#define TESSERA_NO_FEEDBACK
#include "tessera/tessera.glsl"
#endif
#include "card.glsl"

layout(location = 0) flat out vec4 from_vertex;

void main() {
  const bool is_wall = gl_VertexIndex < 3;
  const int corner = gl_VertexIndex % 3;
  const float depth = is_wall ? 0.5 : (mode & kBehindAWall) != 0u ? 0.25 : 0.75;
  gl_Position = vec4(4.0 * vec2(corner & 1, corner >> 1) - 1.0, depth, 1.0);
#ifdef LAST_PIXEL
  // The triangles end after this pixel, across and down, of 192 x 128.
  gl_Position.xy = (LAST_PIXEL + 1.0) / vec2(96.0, 64.0) - 1.0 - 4.0 * vec2(corner & 1, corner >> 1);
#endif
  from_vertex = vec4(is_wall ? 0.0 : 1.0);
#ifdef SAMPLES
  from_vertex = tessera_sample_lod(texture_index, 0u, uv_at(vec2(0.5)), 0.0);
#endif
}
