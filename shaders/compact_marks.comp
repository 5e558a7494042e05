// Turns a frame's marks into a short list for the CPU, and removes the keys that it did not mark.
// The list ends at its first zero cell: the CPU clears what it has read.
//
// A removal may open a cell ahead of another key's. That key then moves there in the next frame.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "tessera/layout.inc"

layout(local_size_x = TESSERA_WORKGROUP_SIZE) in;

layout(std430, binding = TESSERA_BINDING_MARKS) buffer Marks { uvec4 marks[]; };
layout(std430, binding = TESSERA_BINDING_READBACK) writeonly buffer Readback { uvec4 readback[]; };

void main() {
  const uint cell = 1u + gl_GlobalInvocationID.x;
  if (cell == 1u) readback[0] = uvec4(marks[0].x, marks[0].y, 0u, 0u);
  const uvec4 mark = marks[cell];
  if (mark.y == 0u) return;
  marks[cell] = mark.w == 0u ? uvec4(0u) : uvec4(mark.xy, 0u, 0u);
  if (mark.w != 0u) readback[1u + atomicAdd(marks[0].z, 1u)] = mark;
}
