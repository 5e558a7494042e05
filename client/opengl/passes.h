#ifndef TESSERA_CLIENT_OPENGL_PASSES_H_
#define TESSERA_CLIENT_OPENGL_PASSES_H_

#include <atomic>
#include <memory>
#include <span>

#include "client/opengl/borrowed_state.h"
#include "client/runtime/backend.h"

namespace tessera {

struct GlBuffer {
  GlObject object;
  uint64_t bytes = 0;
  std::span<Cell> mapped;  // Only that of a readback.
};

// The buffers that shaders see, and the two compute passes over them. OpenGL runs commands in
// order, and keeps a deleted buffer until they are through, so all frames share these. The methods
// need the context to be current, and only Bind() changes its state.
class GlPasses {
 public:
  // `bytes` counts the buffers' memory.
  static Result<std::unique_ptr<GlPasses>> Create(GlContext& gl, std::atomic<uint64_t>& bytes);

  // Each makes new buffers unless these will do.
  Status SizeUpload(GlBuffer& upload, size_t writes);
  Status SizeReadback(GlBuffer& readback, uint32_t cells);
  Status SizeShared(const FrameUpdate& update);

  // Clears as `update` says, and makes `writes` in place of its own.
  void ApplyWrites(const FrameUpdate& update, std::span<const CellWrite> writes,
                   const GlBuffer& upload) const;
  void CompactMarks(const GlBuffer& readback) const;
  // `lease` is 0 without a session.
  void Bind(BorrowedState& state, GLuint first_binding, GLuint lease) const;

 private:
  GlPasses(GlContext& gl, std::atomic<uint64_t>& bytes) : gl_(gl), bytes_(bytes) {}
  Result<GlObject> Compile(const char* text) const;
  Status Resize(GlBuffer& buffer, uint64_t bytes, GLbitfield flags);
  void Clear(const GlBuffer& buffer) const;
  void Dispatch(uint32_t invocations) const;

  GlContext& gl_;
  std::atomic<uint64_t>& bytes_;
  GlObject apply_writes_;
  GlObject compact_marks_;
  GlBuffer blank_lease_;
  GlBuffer records_;
  GlBuffer table_;
  GlBuffer marks_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_OPENGL_PASSES_H_
