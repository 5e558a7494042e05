// Reads one mip of a whole texture. The file that includes this defines fetch().
layout(local_size_x = 8, local_size_y = 8) in;

layout(push_constant) uniform Constants { ivec2 size; int mip; };
layout(set = 0, binding = 1) writeonly buffer Results { vec4 results[]; };

vec4 fetch(ivec3 at);

void main() {
  const ivec3 at = ivec3(gl_GlobalInvocationID);
  if (all(lessThan(at.xy, size))) results[(at.z * size.y + at.y) * size.x + at.x] = fetch(at);
}
