#ifndef TESSERA_CLIENT_OPENGL_CONTEXT_H_
#define TESSERA_CLIENT_OPENGL_CONTEXT_H_

// For the functions' types only: none is linked.
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glext.h>

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "tessera/status.h"

// clang-format off
#define TESSERA_GL_FUNCTIONS(X) \
  X(ActiveTexture) X(BindBuffersBase) X(BindBuffersRange) X(BindSampler) X(BindTexture) \
  X(ClearNamedBufferData) X(ClientWaitSync) X(CreateBuffers) X(CreateMemoryObjectsEXT) \
  X(CreateSamplers) X(CreateShaderProgramv) X(CreateTextures) X(DeleteBuffers) \
  X(DeleteMemoryObjectsEXT) X(DeleteProgram) X(DeleteSamplers) X(DeleteSync) X(DeleteTextures) \
  X(DispatchCompute) X(FenceSync) X(Flush) X(GenTextures) X(GetError) X(GetInteger64i_v) \
  X(GetIntegeri_v) X(GetIntegerv) X(GetNamedBufferParameteri64v) X(GetProgramInfoLog) \
  X(GetProgramiv) X(GetSamplerParameterIuiv) X(GetString) X(GetStringi) X(GetTextureHandleARB) \
  X(GetTextureParameteriv) X(GetUnsignedBytei_vEXT) X(GetUnsignedBytevEXT) X(ImportMemoryFdEXT) \
  X(IsBuffer) X(IsProgram) X(IsSampler) X(IsTexture) X(MakeTextureHandleResidentARB) \
  X(MapNamedBufferRange) X(MemoryBarrier) X(MemoryObjectParameterivEXT) X(NamedBufferStorage) \
  X(NamedBufferStorageMemEXT) X(NamedBufferSubData) X(ProgramUniform1ui) X(SamplerParameterIuiv) \
  X(TextureBarrier) X(TextureParameteri) X(TextureStorageMem2DEXT) X(TextureStorageMem3DEXT) \
  X(TextureView) X(UseProgram)
// clang-format on

namespace tessera {

// The application's OpenGL context, with its functions. They come from the EGL or GLX library that
// the process has loaded. They may be called only while IsCurrent().
class GlContext {
 public:
  // Of the context that is current. Fails if that is older than 4.5 or cannot import memory.
  static Result<std::unique_ptr<GlContext>> OfThisThread();
  GlContext(const GlContext&) = delete;
  ~GlContext();

  // Also false for a later context that has the handle of this one, which was destroyed.
  bool IsCurrent() const;
  // For the start of a call that needs the context. Makes the deletions that had to wait.
  Status Enter();
  // From any thread: runs `deletion` now if the context is current, else in a later Enter().
  void Delete(std::function<void()> deletion);

  GLint Integer(GLenum name) const;
  std::string Text(GLenum name) const;
  bool HasExtension(std::string_view name) const;
  // For a call of ours that has failed, whose error it clears. Success is judged without
  // glGetError(), which would take the application's errors from it.
  Status Failure(const std::string& what) const;

#define TESSERA_DECLARE(name) decltype(&::gl##name) name{};  // NOLINT(bugprone-macro-parentheses)
  TESSERA_GL_FUNCTIONS(TESSERA_DECLARE)
#undef TESSERA_DECLARE

 private:
  GlContext() = default;
  Status Load();
  Status CheckCapable() const;

  std::shared_ptr<void> library_;
  void* (*current_context_)() = nullptr;
  void* handle_ = nullptr;
  // A sampler whose border colour is `mark_`, which no other context has.
  GLuint marked_sampler_ = 0;
  std::array<GLuint, 4> mark_{};

  std::mutex mutex_;
  std::vector<std::function<void()>> deletions_;
};

// Owns an object of a context, which outlives it. It may be destroyed on any thread.
class GlObject {
 public:
  GlObject() = default;
  // `destroy` is called as glDeleteTextures() is.
  GlObject(GlContext& gl, GLuint name, std::function<void(GLsizei, const GLuint*)> destroy)
      : name_(new GLuint(name), [&gl, destroy = std::move(destroy)](const GLuint* owned) {
          gl.Delete([destroy, deleted = *owned] { destroy(1, &deleted); });
          delete owned;
        }) {}

  GLuint get() const { return name_ ? *name_ : 0; }

 private:
  std::unique_ptr<const GLuint, std::function<void(const GLuint*)>> name_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_OPENGL_CONTEXT_H_
