#version 450
#extension GL_GOOGLE_include_directive : require
#include "tessera/tessera.glsl"

#include "card.glsl"

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() { color = tessera_sample(texture_index, 0u, uv); }
