#version 450
#extension GL_GOOGLE_include_directive : require
#include "camera.glsl"

layout(location = 0) out vec3 ground;
layout(location = 1) out vec2 uv;

void main() {
  const int corner = gl_VertexIndex < 3 ? gl_VertexIndex : 6 - gl_VertexIndex;
  const vec2 at = 2.0 * vec2(corner & 1, corner >> 1) - 1.0;
  const vec3 ray = ray_through(at);
  ground = ray / -ray.y;
  uv = uv_of(ground);
  gl_Position = vec4(at, 0.5, 1.0) / -ray.y;
}
