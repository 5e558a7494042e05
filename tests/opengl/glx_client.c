// A client in a GLX context, by the C API, which here must do without Vulkan's headers. It prints
// the middle of a page file's first layer, as an exact frame samples it.
#define TESSERA_NO_VULKAN_HEADERS
#define GL_GLEXT_PROTOTYPES
#include <GL/glx.h>
#include <stdio.h>
#include <stdlib.h>

#include "tessera/tessera_c.h"
#include "tessera/whole_c.h"

#ifdef VULKAN_CORE_H_
#error "a public header includes Vulkan's"
#endif
// What Tessera has declared must agree with these.
#include <vulkan/vulkan_core.h>

static void check(TesseraStatus status) {
  if (status == TESSERA_OK) return;
  fprintf(stderr, "%s\n", tessera_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  Display* display = XOpenDisplay(NULL);
  if (argc != 2 || display == NULL) return 2;
  int count = 0;
  GLXFBConfig* configs = glXChooseFBConfig(
      display, 0, (const int[]){GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, None}, &count);
  if (count == 0) return 2;
  GLXPbuffer target = glXCreatePbuffer(
      display, configs[0], (const int[]){GLX_PBUFFER_WIDTH, 1, GLX_PBUFFER_HEIGHT, 1, None});
  GLXContext context = glXCreateNewContext(display, configs[0], GLX_RGBA_TYPE, NULL, True);
  XFree((void*)configs);
  glXMakeContextCurrent(display, target, target, context);

  TesseraClient* client = NULL;
  check(tessera_connect_opengl(&(TesseraClientOptions){.label = "glx"}, NULL, &client));
  TesseraTexture texture;
  check(tessera_open_texture(client, argv[1], &texture));
  const char* text[] = {
      "#version 450\n", NULL,
      "layout(local_size_x = 1) in;\n"
      "layout(location = 0) uniform uint index;\n"
      "layout(std430, binding = 0) buffer Result { uint color; };\n"
      "void main() { color = packUnorm4x8(tessera_sample_lod(index, 0u, vec2(0.515), 0.0)); }"};
  check(tessera_opengl_shader_source(client, TESSERA_STAGE_COMPUTE, &text[1]));
  glUseProgram(glCreateShaderProgramv(GL_COMPUTE_SHADER, 3, text));
  glUniform1ui(0, texture.index);
  GLubyte color[4] = {0};
  GLuint result = 0;
  glCreateBuffers(1, &result);
  glNamedBufferStorage(result, sizeof color, color, 0);
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, result);
  for (bool exact = false; !exact;) {
    TesseraOpenGlFrame frame;
    check(tessera_begin_opengl_frame(client, TESSERA_FEEDBACK_EXACT, &frame));
    check(tessera_bind_opengl_frame(client));
    glDispatchCompute(1, 1, 1);
    check(tessera_end_opengl_frame(client));
    check(tessera_finish_exact_frame(client, 60000, &exact));
  }
  glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
  glGetNamedBufferSubData(result, 0, sizeof color, color);
  printf("%d %d %d %d\n", color[0], color[1], color[2], color[3]);

  // The client goes last, as it may at a program's exit.
  glXMakeContextCurrent(display, None, None, NULL);
  glXDestroyContext(display, context);
  glXDestroyPbuffer(display, target);
  XCloseDisplay(display);
  tessera_disconnect(client);
  return 0;
}
