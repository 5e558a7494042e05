#include "client/opengl/context.h"

#include <dlfcn.h>

#include <atomic>
#include <utility>

#include "common/base/status.h"
#include "fmt/format.h"

namespace tessera {
namespace {

struct WindowSystem {
  const char* library;
  const char* current_context;
  const char* proc_address;
};

constexpr std::array<WindowSystem, 3> kWindowSystems = {{
    {"libEGL.so.1", "eglGetCurrentContext", "eglGetProcAddress"},
    {"libGLX.so.0", "glXGetCurrentContext", "glXGetProcAddressARB"},
    {"libGL.so.1", "glXGetCurrentContext", "glXGetProcAddressARB"},
}};

std::atomic<GLuint> contexts_marked = 0;

}  // namespace

Result<std::unique_ptr<GlContext>> GlContext::OfThisThread() {
  std::unique_ptr<GlContext> gl(new GlContext());
  RETURN_IF_ERROR(gl->Load());
  RETURN_IF_ERROR(gl->CheckCapable());
  gl->mark_ = {'T', 's', 'r', ++contexts_marked};
  gl->CreateSamplers(1, &gl->marked_sampler_);
  gl->SamplerParameterIuiv(gl->marked_sampler_, GL_TEXTURE_BORDER_COLOR, gl->mark_.data());
  return gl;
}

GlContext::~GlContext() {
  if (marked_sampler_ != 0 && Enter().ok()) DeleteSamplers(1, &marked_sampler_);
}

Status GlContext::Load() {
  for (const WindowSystem& system : kWindowSystems) {
    void* const library = dlopen(system.library, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    library_.reset(library, dlclose);
    current_context_ = reinterpret_cast<void* (*)()>(dlsym(library, system.current_context));
    const auto find = reinterpret_cast<void* (*)(const char*)>(dlsym(library, system.proc_address));
    if (current_context_ == nullptr || find == nullptr) continue;
    handle_ = current_context_();
    if (handle_ == nullptr) continue;
#define TESSERA_LOAD(name) name = reinterpret_cast<decltype(&::gl##name)>(find("gl" #name));
    TESSERA_GL_FUNCTIONS(TESSERA_LOAD)
#undef TESSERA_LOAD
    return OkStatus();
  }
  return FailedPreconditionError("no OpenGL context of EGL or GLX is current on this thread");
}

Status GlContext::CheckCapable() const {
  // It starts with "major.minor", or with "OpenGL ES".
  const std::string version = Text(GL_VERSION);
  if (version < "4.5" || version.starts_with("OpenGL")) {
    return FailedPreconditionError(
        fmt::format("Tessera needs OpenGL 4.5, and the context is of version {}", version));
  }
  if (HasExtension("GL_EXT_memory_object_fd")) return OkStatus();
  return FailedPreconditionError(fmt::format(
      "{} lacks GL_EXT_memory_object_fd, so it cannot use the daemon's memory", Text(GL_RENDERER)));
}

bool GlContext::IsCurrent() const {
  if (current_context_() != handle_ || IsSampler(marked_sampler_) == GL_FALSE) return false;
  std::array<GLuint, 4> found{};
  GetSamplerParameterIuiv(marked_sampler_, GL_TEXTURE_BORDER_COLOR, found.data());
  return found == mark_;
}

Status GlContext::Enter() {
  if (!IsCurrent())
    return FailedPreconditionError("the client's OpenGL context is not current on this thread");
  const std::lock_guard lock(mutex_);
  for (const std::function<void()>& deletion : std::exchange(deletions_, {})) deletion();
  return OkStatus();
}

void GlContext::Delete(std::function<void()> deletion) {
  if (IsCurrent()) return deletion();
  const std::lock_guard lock(mutex_);
  deletions_.push_back(std::move(deletion));
}

GLint GlContext::Integer(GLenum name) const {
  GLint value = 0;
  GetIntegerv(name, &value);
  return value;
}

std::string GlContext::Text(GLenum name) const {
  const GLubyte* text = GetString(name);
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

bool GlContext::HasExtension(std::string_view name) const {
  for (GLint index = Integer(GL_NUM_EXTENSIONS); index-- > 0;) {
    if (name == reinterpret_cast<const char*>(GetStringi(GL_EXTENSIONS, index))) return true;
  }
  return false;
}

Status GlContext::Failure(const std::string& what) const {
  const GLenum error = GetError();
  if (error == GL_OUT_OF_MEMORY) return ResourceExhaustedError(what + ": OpenGL is out of memory");
  if (error == GL_NO_ERROR) return InternalError(what + ": OpenGL gives no cause");
  return InternalError(fmt::format("{}: OpenGL error {:#x}", what, error));
}

}  // namespace tessera
