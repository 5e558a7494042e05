#version 450
#extension GL_GOOGLE_include_directive : require

layout(set = 0, binding = 0) uniform texture2D engine_textures[64];

#define TESSERA_SET 1
#define TESSERA_ATLAS(index) engine_textures[index]
#include "tessera/tessera.glsl"

layout(push_constant) uniform Material { uint texture_index; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() { color = tessera_sample_lod(texture_index, 0u, uv, 0.0); }
