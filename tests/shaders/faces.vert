// A mesh of 48 x 32 small squares that fills the frame. Each has one uv at all its corners.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "card.glsl"
#include "tessera/layout.inc"

layout(location = 0) out vec2 uv;

const uvec2 kSquares = uvec2(48u, 32u);
const uvec2 kCorners[6] = {{0u, 0u}, {1u, 0u}, {0u, 1u}, {0u, 1u}, {1u, 0u}, {1u, 1u}};

vec2 random(uvec2 seed, uint salt) {
  return unpackUnorm2x16(tessera_hash(tessera_hash(seed.x, seed.y), salt));
}

// to_u.z and to_v.z are added to every uv. The mesh is a rough ground whose far end is to_w.z times as
// far away as its near end.
void main() {
  const uint number = gl_VertexIndex / 6;
  const uvec2 square = uvec2(number % kSquares.x, number / kSquares.x);
  const uvec2 corner = square + kCorners[gl_VertexIndex % 6];
  const vec2 on_screen = 2.0 * (vec2(corner) + 0.4 * random(corner, 1u) - 0.2) / vec2(kSquares) - 1.0;
  const float nearness = mix(1.0 / to_w.z, 1.0, float(corner.y) / float(kSquares.y));
  const float bump = 1.0 + 0.1 * random(corner, 2u).x;
  gl_Position = vec4(1.02 * on_screen, 0.5, 1.0) * bump / nearness;
  uv = random(square, 3u) + vec2(to_u.z, to_v.z);
}
