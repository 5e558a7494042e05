#version 450
#extension GL_GOOGLE_include_directive : require
#include "whole_reader.glsl"

layout(set = 0, binding = 0) uniform sampler2D whole;

vec4 fetch(ivec3 at) { return texelFetch(whole, at.xy, mip); }
