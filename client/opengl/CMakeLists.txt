# OpenGL's headers only: the library calls whatever EGL or GLX its host has loaded.
find_path(TESSERA_GL_INCLUDE_DIR GL/glext.h REQUIRED)

add_library(tessera_client_opengl STATIC
  borrowed_state.cc
  context.cc
  imports.cc
  opengl_backend.cc
  passes.cc
  shader_text.cc
  texture_units.cc)
tessera_embed_shader_text(tessera_client_opengl
  ${PROJECT_SOURCE_DIR}/shaders/include/tessera/tessera.glsl
  ${PROJECT_SOURCE_DIR}/shaders/apply_writes.comp
  ${PROJECT_SOURCE_DIR}/shaders/compact_marks.comp)
target_include_directories(tessera_client_opengl SYSTEM PUBLIC ${TESSERA_GL_INCLUDE_DIR})
target_link_libraries(tessera_client_opengl PUBLIC tessera_client_core PRIVATE ${CMAKE_DL_LIBS})

target_sources(tessera PRIVATE ../api/opengl.cc)
target_link_libraries(tessera PRIVATE tessera_client_opengl)
