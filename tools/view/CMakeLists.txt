find_package(glfw3 REQUIRED)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)
pkg_check_modules(tinygltf REQUIRED IMPORTED_TARGET tinygltf)

add_executable(tessera-view
  camera.cc
  gltf_materials.cc
  gltf_scene.cc
  main.cc
  scene_renderer.cc
  source_file.cc
  texture_scene.cc
  verifier.cc
  viewer.cc
  window.cc)
tessera_embed_shaders(tessera-view
  shaders/surface.vert
  shaders/solid.frag
  shaders/solid_verified.frag
  shaders/cutout.frag
  shaders/cutout_verified.frag)
target_link_libraries(tessera-view PRIVATE
  tessera_client_images tessera_command_line tessera_gpu_drawing tessera_inspect glfw PkgConfig::stb
  PkgConfig::tinygltf)
