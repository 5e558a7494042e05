#include "tools/load/run/opengl_context.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>

#include <array>

#include "common/base/status.h"
#include "fmt/format.h"

namespace tessera::load {

Result<std::unique_ptr<OpenGlContext>> OpenGlContext::Create(uint32_t device, Profile profile) {
  const auto list_devices =
      reinterpret_cast<PFNEGLQUERYDEVICESEXTPROC>(eglGetProcAddress("eglQueryDevicesEXT"));
  std::array<EGLDeviceEXT, 64> devices{};
  EGLint count = 0;
  if (list_devices != nullptr) list_devices(devices.size(), devices.data(), &count);
  if (std::cmp_greater_equal(device, count))
    return NotFoundError(fmt::format("EGL has no device {}", device));

  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, devices[device], nullptr);
  const std::array<EGLint, 7> attributes = {EGL_CONTEXT_MAJOR_VERSION,
                                            4,
                                            EGL_CONTEXT_MINOR_VERSION,
                                            5,
                                            EGL_CONTEXT_OPENGL_PROFILE_MASK,
                                            profile == Profile::kCore
                                                ? EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT
                                                : EGL_CONTEXT_OPENGL_COMPATIBILITY_PROFILE_BIT,
                                            EGL_NONE};
  EGLContext handle = EGL_NO_CONTEXT;
  if (eglInitialize(display, nullptr, nullptr) == EGL_TRUE &&
      eglBindAPI(EGL_OPENGL_API) == EGL_TRUE)
    handle = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, attributes.data());
  if (handle == EGL_NO_CONTEXT) {
    return FailedPreconditionError(
        fmt::format("cannot make an OpenGL 4.5 context on EGL's device {}: error {:#x}", device,
                    eglGetError()));
  }
  std::unique_ptr<OpenGlContext> context(new OpenGlContext(device, display, handle));
  context->MakeCurrent();
  return context;
}

Result<OpenGlContext::Connected> OpenGlContext::Connect(const ClientOptions& options,
                                                        const OpenGlOptions& opengl,
                                                        Profile profile) {
  Status first_failure;
  for (uint32_t device = 0;; ++device) {
    Result<std::unique_ptr<OpenGlContext>> context = Create(device, profile);
    first_failure.Update(context.status());
    if (IsNotFound(context.status())) return first_failure;
    if (!context.ok()) continue;
    Result<std::unique_ptr<Client>> client = Client::ConnectOpenGl(options, opengl);
    if (client.ok()) return Connected{*std::move(context), *std::move(client)};
    first_failure.Update(client.status());
  }
}

// The display stays, since the device's other contexts have the same one.
OpenGlContext::~OpenGlContext() {
  if (eglGetCurrentContext() == context_) Release();
  eglDestroyContext(display_, context_);
}

void OpenGlContext::MakeCurrent() const {
  eglBindAPI(EGL_OPENGL_API);
  eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, context_);
}

void OpenGlContext::Release() const {
  eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
}

Result<GLuint> LinkProgram(const std::vector<std::pair<GLenum, std::string>>& shaders) {
  const GLuint program = glCreateProgram();
  std::string logs;
  std::array<char, 4096> log{};
  for (const auto& [type, text] : shaders) {
    const GLuint shader = glCreateShader(type);
    const std::array<const char*, 2> parts = {"#version 450\n", text.c_str()};
    glShaderSource(shader, parts.size(), parts.data(), nullptr);
    glCompileShader(shader);
    glGetShaderInfoLog(shader, log.size(), nullptr, log.data());
    logs += log.data();
    glAttachShader(program, shader);
    glDeleteShader(shader);
  }
  glLinkProgram(program);
  GLint linked = GL_FALSE;
  glGetProgramiv(program, GL_LINK_STATUS, &linked);
  if (linked == GL_TRUE) return program;
  glGetProgramInfoLog(program, log.size(), nullptr, log.data());
  return InternalError("cannot link an OpenGL program: " + logs + log.data());
}

}  // namespace tessera::load
