// Takes a list of samples through the sampling include.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "tessera/tessera.glsl"

layout(local_size_x = 64) in;

struct Sample {
  uint texture_index;
  uint layer;
  float u;
  float v;
  float lod;
};

layout(push_constant) uniform Constants { uint count; };
layout(set = 1, binding = 0) readonly buffer Samples { Sample samples[]; };
layout(set = 1, binding = 1) writeonly buffer Results { vec4 results[]; };

void main() {
  const uint i = gl_GlobalInvocationID.x;
  if (i >= count) return;
  const Sample at = samples[i];
  results[i] = tessera_sample_lod(at.texture_index, at.layer, vec2(at.u, at.v), at.lod);
}
