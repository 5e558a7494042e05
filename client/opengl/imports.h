// The daemon's memory, imported into the application's OpenGL context.
#ifndef TESSERA_CLIENT_OPENGL_IMPORTS_H_
#define TESSERA_CLIENT_OPENGL_IMPORTS_H_

#include "client/opengl/context.h"
#include "client/runtime/backend.h"

namespace tessera {

// Both need the context to be current.
Result<GlObject> ImportMemory(GlContext& gl, const ExportedMemory& memory, bool dedicated);
Result<GlObject> MakeTextureIn(GlContext& gl, const WholePlan& plan, GLuint memory,
                               uint64_t offset);

// The next two keep only a descriptor until a frame needs their object. So they can be made on any
// thread, and cost a client without frames nothing.

class GlLease final : public Import {
 public:
  explicit GlLease(ExportedMemory exported) : exported_(std::move(exported)) {}

  // Of its first words only, since llvmpipe wants spare memory behind a buffer.
  Result<GLuint> Buffer(GlContext& gl, uint32_t words) const;

 private:
  mutable ExportedMemory exported_;
  mutable GlObject memory_;
  mutable GlObject buffer_;
};

class GlAtlas final : public Import {
 public:
  GlAtlas(const AtlasPlan& plan, ExportedMemory exported)
      : plan_(plan), exported_(std::move(exported)) {}

  const AtlasPlan& plan() const { return plan_; }
  Result<GLuint> Texture(GlContext& gl) const;
  // It is resident.
  Result<GLuint64> Handle(GlContext& gl) const;

 private:
  const AtlasPlan plan_;
  mutable ExportedMemory exported_;
  mutable GlObject memory_;
  mutable GlObject texture_;
  mutable GLuint64 handle_ = 0;
};

struct GlBlock final : Import {
  GlObject memory;
};

struct GlWhole final : WholeImport {
  explicit GlWhole(GlContext& context) : gl(context) {}
  ~GlWhole() override;
  void Describe(WholeTexture& whole) const override { whole.gl_texture = texture.get(); }

  GlContext& gl;
  GlObject memory;  // None if it lies in a block.
  GlObject texture;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_OPENGL_IMPORTS_H_
