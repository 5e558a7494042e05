#ifndef TESSERA_TOOLS_LOAD_RUN_OPENGL_CONTEXT_H_
#define TESSERA_TOOLS_LOAD_RUN_OPENGL_CONTEXT_H_

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glext.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tessera/tessera.h"

namespace tessera::load {

// An OpenGL 4.5 context of EGL's, without a window. A new one is current.
class OpenGlContext {
 public:
  enum class Profile : uint8_t { kCore, kCompatibility };

  struct Connected {
    std::unique_ptr<OpenGlContext> context;
    std::unique_ptr<Client> client;
  };

  // `device` counts EGL's devices.
  static Result<std::unique_ptr<OpenGlContext>> Create(uint32_t device, Profile profile);
  // On the first device that a daemon accepts.
  static Result<Connected> Connect(const ClientOptions& options, const OpenGlOptions& opengl = {},
                                   Profile profile = Profile::kCore);
  OpenGlContext(const OpenGlContext&) = delete;
  ~OpenGlContext();

  uint32_t device() const { return device_; }
  void MakeCurrent() const;
  void Release() const;

 private:
  OpenGlContext(uint32_t device, void* display, void* context)
      : device_(device), display_(display), context_(context) {}

  const uint32_t device_;
  void* const display_;
  void* const context_;
};

// Of shaders that are given by their types and their text after `#version`. The context owns it.
Result<GLuint> LinkProgram(const std::vector<std::pair<GLenum, std::string>>& shaders);

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_OPENGL_CONTEXT_H_
