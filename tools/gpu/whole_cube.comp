#version 450
#extension GL_GOOGLE_include_directive : require
#include "whole_reader.glsl"

layout(set = 0, binding = 0) uniform samplerCube whole;

vec4 fetch(ivec3 at) {
  const vec2 p = (vec2(at.xy) + 0.5) / vec2(size) * 2.0 - 1.0;
  const vec3 directions[6] = {vec3(1, -p.y, -p.x), vec3(-1, -p.y, p.x), vec3(p.x, 1, p.y),
                              vec3(p.x, -1, -p.y), vec3(p.x, -p.y, 1), vec3(-p.x, -p.y, -1)};
  return textureLod(whole, directions[at.z], float(mip));
}
