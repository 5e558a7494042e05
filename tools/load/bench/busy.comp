// A frame's worth of arithmetic and memory traffic.
#version 450

layout(local_size_x = 256) in;

layout(push_constant) uniform Constants { uint steps; };
layout(binding = 0) buffer Values { vec4 values[]; };

void main() {
  vec4 value = values[gl_GlobalInvocationID.x];
  for (uint i = 0u; i < steps; ++i) value = fract(value.yzwx * 1.7 + 0.3);
  values[gl_GlobalInvocationID.x] = value;
}
