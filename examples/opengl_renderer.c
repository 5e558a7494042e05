// Renders a page file or an image with OpenGL, and without a window. It draws exact frames: the
// picture is saved only when no page was missing. It needs nothing of Vulkan's.
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <stdio.h>
#include <stdlib.h>
#include <tessera/tessera_c.h>

#define EDGE 512

static void fail(const char* cause) {
  fprintf(stderr, "opengl_renderer: %s\n", cause);
  exit(1);
}

static void check(TesseraStatus status) {
  if (status != TESSERA_OK) fail(tessera_last_error());
}

// On the first GPU, with a target to draw to.
static void make_context(void) {
  const PFNEGLQUERYDEVICESEXTPROC list_devices =
      (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
  EGLDeviceEXT device = NULL;
  EGLint count = 0;
  if (list_devices == NULL || !list_devices(1, &device, &count) || count == 0)
    fail("EGL has no device");
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, NULL);
  eglInitialize(display, NULL, NULL);
  eglBindAPI(EGL_OPENGL_API);
  const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 5, EGL_NONE};
  EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
  if (context == EGL_NO_CONTEXT) fail("cannot make an OpenGL 4.5 context");
  eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context);

  GLuint target, framebuffer, no_vertices;
  glCreateRenderbuffers(1, &target);
  glNamedRenderbufferStorage(target, GL_SRGB8_ALPHA8, EDGE, EDGE);
  glCreateFramebuffers(1, &framebuffer);
  glNamedFramebufferRenderbuffer(framebuffer, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, target);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  glEnable(GL_FRAMEBUFFER_SRGB);
  glViewport(0, 0, EDGE, EDGE);
  glCreateVertexArrays(1, &no_vertices);
  glBindVertexArray(no_vertices);
}

static void attach(GLuint program, GLenum type, const char* library, const char* own) {
  const GLuint shader = glCreateShader(type);
  glShaderSource(shader, 3, (const char*[]){"#version 450\n", library, own}, NULL);
  glCompileShader(shader);
  glAttachShader(program, shader);
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: opengl_renderer FILE OUT.ppm\n");
    return 2;
  }
  make_context();
  const TesseraClientOptions options = {.without_daemon = TESSERA_WITHOUT_DAEMON_START_ONE};
  TesseraClient* client;
  check(tessera_connect_opengl(&options, NULL, &client));
  TesseraTexture texture;
  check(tessera_open_texture(client, argv[1], &texture));

  const char* sampling;
  check(tessera_opengl_shader_source(client, TESSERA_STAGE_FRAGMENT, &sampling));
  const GLuint program = glCreateProgram();
  attach(program, GL_VERTEX_SHADER, "",
         "out vec2 uv;\n"
         "void main() {\n"
         "  uv = vec2(gl_VertexID == 1, gl_VertexID == 2) * 2.0;\n"
         "  gl_Position = vec4(uv * 2.0 - 1.0, 0.0, 1.0);\n"
         "}");
  attach(program, GL_FRAGMENT_SHADER, sampling,
         "layout(location = 0) uniform uint material;\n"
         "in vec2 uv;\n"
         "out vec4 color;\n"
         "void main() { color = tessera_sample(material, 0u, uv); }");
  glLinkProgram(program);
  glUseProgram(program);
  glUniform1ui(0, texture.index);

  for (bool exact = false; !exact;) {
    TesseraOpenGlFrame frame;
    check(tessera_begin_opengl_frame(client, TESSERA_FEEDBACK_EXACT, &frame));
    glDrawArrays(GL_TRIANGLES, 0, 3);
    check(tessera_end_opengl_frame(client));
    check(tessera_finish_exact_frame(client, 60000, &exact));
  }

  static GLubyte pixels[EDGE][EDGE][3];
  glReadPixels(0, 0, EDGE, EDGE, GL_RGB, GL_UNSIGNED_BYTE, pixels);
  if (glGetError() != GL_NO_ERROR) fail("OpenGL reports an error");
  FILE* out = fopen(argv[2], "wb");
  if (out == NULL) fail("cannot create the picture's file");
  fprintf(out, "P6\n%d %d\n255\n", EDGE, EDGE);
  if (fwrite(pixels, sizeof pixels, 1, out) != 1 || fclose(out) != 0)
    fail("cannot write the picture");
  tessera_disconnect(client);
  return 0;
}
