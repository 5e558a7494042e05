// As SceneRenderer pushes them.
layout(push_constant) uniform Constants {
  mat4 world_to_clip;
  vec3 eye;
  float anisotropy;
  vec3 forward;
  float half_distance;
  vec3 to_sun;
  uint debug;
  uint trilinear;
  float bias;
};
