#version 450
#extension GL_GOOGLE_include_directive : require
#define VERIFIED
#include "surface.glsl"
