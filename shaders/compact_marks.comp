// Turns a frame's marks into a short list for the CPU, and clears them for the next frame. The list
// ends at its first zero cell: the CPU clears what it has read.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "tessera/layout.inc"

layout(local_size_x = TESSERA_WORKGROUP_SIZE) in;

layout(binding = TESSERA_BINDING_MARKS) buffer Marks { uvec4 marks[]; };
layout(binding = TESSERA_BINDING_READBACK) writeonly buffer Readback { uvec4 readback[]; };

void main() {
  const uint cell = 1u + gl_GlobalInvocationID.x;
  if (cell == 1u) readback[0] = uvec4(marks[0].x, marks[0].y, 0u, 0u);
  const uvec4 mark = marks[cell];
  if (mark.y == 0u) return;
  marks[cell] = uvec4(0u);
  readback[1u + atomicAdd(marks[0].z, 1u)] = mark;
}
