// The viewer's fragment shader. CUTOUT discards; VERIFIED also writes what --verify judges.
#extension GL_EXT_control_flow_attributes : require
#include "tessera/tessera.glsl"

#include "constants.glsl"
#include "interface.inc"
#include "lighting.glsl"

struct Map {
  uint texture_index;  // 0: the material has no such map.
  uint layer;
  uint read;
};
struct Material {
  vec4 color;
  vec3 emission;
  float normal_scale;
  float roughness;
  float metalness;
  float occlusion_strength;
  float alpha_cutoff;
  uint shading;
  uint alpha;
  Map maps[VIEW_MAPS];
};
layout(set = 1, binding = 1) readonly buffer Materials { Material materials[]; };

layout(location = 0) in vec3 from_eye;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) flat in uint material;

layout(location = 0) out vec4 frame;
#ifdef VERIFIED
layout(location = 1) out uvec4 evidence[VIEW_EVIDENCE_IMAGES];

uvec2 halves(vec4 value) { return uvec2(packHalf2x16(value.xy), packHalf2x16(value.zw)); }
#endif

vec4 as_color(vec4 value, uint read) {
  if ((read & VIEW_READ_GREY) != 0u) value.rgb = value.rrr;
  if ((read & VIEW_READ_SIGNED) != 0u) value.rgb = 0.5 * value.rgb + 0.5;
  if ((read & VIEW_READ_FIND_Z) != 0u) {
    const vec2 xy = 2.0 * value.xy - 1.0;
    value.z = 0.5 + 0.5 * sqrt(max(1.0 - dot(xy, xy), 0.0));
  }
  if ((read & VIEW_READ_AS_BYTES) != 0u) {
    value.rgb = mix(pow((value.rgb + 0.055) / 1.055, vec3(2.4)), value.rgb / 12.92,
                    lessThan(value.rgb, vec3(0.04045)));
  }
  return value;
}

vec3 debug_view(TesseraLookup lookup, vec3 color) {
  const float brightness = 0.25 + 0.75 * min(dot(color, vec3(0.6)), 1.0);
  if (debug == VIEW_DEBUG_BORDERS) return tessera_debug_borders(lookup, color);
  return brightness * (debug == VIEW_DEBUG_MIP ? tessera_debug_mip(lookup) : tessera_debug_residency(lookup));
}

#ifndef CUTOUT
TESSERA_EARLY_DEPTH
#endif
void main() {
  const vec2 uv_across = dFdx(uv);
  const vec2 uv_down = dFdy(uv);
  const vec3 across = dFdx(from_eye);
  const vec3 down = dFdy(from_eye);

  TesseraView view = tessera_view(uvec2(gl_FragCoord.xy));
  view.anisotropy = anisotropy;
  view.elliptical = false;  // As the verifier reckons, on every GPU.
  view.trilinear = trilinear != 0u;
  view.bias = bias;
  if (half_distance > 0.0) view.weight = tessera_coverage_hint(from_eye, forward, half_distance);

  // Maps that are layers of one texture share a lookup. The last one is the colour's.
  vec4 samples[VIEW_MAPS];
  vec4 values[VIEW_MAPS];
  TesseraLookup lookup;
  uint looked_up = 0u;
  [[dont_unroll]] for (uint i = VIEW_MAPS; i-- > 0u;) {
    const Map map = materials[material].maps[i];
    samples[i] = vec4(0.0);
    values[i] = i == VIEW_MAP_NORMAL ? vec4(0.5, 0.5, 1.0, 1.0) : vec4(1.0);
    if (map.texture_index == 0u) continue;
    if (map.texture_index != looked_up) lookup = tessera_lookup_grad(view, map.texture_index, uv, uv_across, uv_down);
    looked_up = map.texture_index;
    samples[i] = tessera_layer(lookup, map.layer);
    values[i] = as_color(samples[i], map.read);
  }

  frame = values[VIEW_MAP_COLOR] * materials[material].color;
#ifdef CUTOUT
  if (frame.a < materials[material].alpha_cutoff) discard;
#endif
  if (materials[material].alpha <= VIEW_ALPHA_CUTOUT) frame.a = 1.0;
  if (materials[material].shading == VIEW_SHADING_LIT) {
    // Both sides are drawn, and a mesh without normals is faceted.
    const vec3 face = faceforward(cross(across, down), from_eye, cross(across, down));
    const vec3 smooth_normal = normalize(normal == vec3(0.0) ? face : dot(normal, face) < 0.0 ? -normal : normal);
    vec3 mapped = 2.0 * values[VIEW_MAP_NORMAL].xyz - 1.0;
    mapped.xy *= materials[material].normal_scale;
    const Surface surface = Surface(
        frame.rgb, bend(smooth_normal, mapped, across, down, uv_across, uv_down),
        values[VIEW_MAP_SURFACE].g * materials[material].roughness,
        values[VIEW_MAP_SURFACE].b * materials[material].metalness,
        mix(1.0, values[VIEW_MAP_OCCLUSION].r, materials[material].occlusion_strength));
    frame.rgb = tone_map(shade(surface, -normalize(from_eye), to_sun) +
                         values[VIEW_MAP_EMISSION].rgb * materials[material].emission);
  }
  if (debug != VIEW_DEBUG_OFF && looked_up != 0u) frame.rgb = debug_view(lookup, frame.rgb);

#ifdef VERIFIED
  evidence[0] = uvec4(floatBitsToUint(uv), material + 1u, 0u);
  evidence[1] = floatBitsToUint(vec4(uv_across, uv_down));
  evidence[2] = uvec4(halves(samples[0]), halves(samples[1]));
  evidence[3] = uvec4(halves(samples[2]), halves(samples[3]));
  evidence[4] = uvec4(halves(samples[4]), 0u, 0u);
#endif
}
