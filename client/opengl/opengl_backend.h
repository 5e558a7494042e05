#ifndef TESSERA_CLIENT_OPENGL_OPENGL_BACKEND_H_
#define TESSERA_CLIENT_OPENGL_OPENGL_BACKEND_H_

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/opengl/passes.h"
#include "client/opengl/shader_text.h"
#include "client/opengl/texture_units.h"
#include "tessera/opengl.h"

namespace tessera {

// The application's OpenGL context. It has no command target, and makes a frame's signal itself.
// Until the first frame it has no buffer and no program. It, and all that it has made, may be
// destroyed whatever context is current.
class OpenGlBackend final : public Backend {
 public:
  // For the context that is current.
  static Result<std::unique_ptr<OpenGlBackend>> Create(const OpenGlOptions& options);

  const Traits& traits() const override { return traits_; }
  bool IsCurrent() const override { return gl_->IsCurrent(); }
  Result<std::unique_ptr<Import>> ImportLease(ExportedMemory memory) override;
  Result<std::unique_ptr<Import>> ImportAtlas(uint32_t index, const AtlasPlan& plan,
                                              ExportedMemory memory) override;
  Result<std::unique_ptr<BackendFrame>> MakeFrame() override;
  Result<std::unique_ptr<WholeImport>> ImportWhole(const WholePlan& plan,
                                                   ExportedMemory memory) override;
  Result<std::unique_ptr<Import>> ImportBlock(ExportedMemory memory) override;
  Result<std::unique_ptr<WholeImport>> ImportWholeAt(const WholePlan& plan, const Import& block,
                                                     uint64_t offset) override;

  // Fails unless the context is current.
  Status Enter() { return gl_->Enter(); }
  // For the frame whose writes have been applied, until FinishFrame().
  Status BindFrame();
  OpenGlFrame Describe(uint64_t number) const;
  // After its marks have been compacted: restores the bindings, and sets its fence.
  void FinishFrame();

  std::string ShaderSource(ShaderStage stage) const {
    return SamplingText(options_, divergence_, stage);
  }
  // Whether the latest frame lacks a unit for a pinned page, or for one of the exact set.
  bool hides_held_page() const { return units_ && units_->hides_held_page(); }
  uint32_t unit_count() const { return options_.texture_units; }
  uint64_t device_bytes() const { return device_bytes_; }

 private:
  class GlFrame;

  explicit OpenGlBackend(std::unique_ptr<GlContext> gl) : gl_(std::move(gl)) {}
  Status Adopt(const OpenGlOptions& options);
  Status Prepare(const Imports& imports);
  std::vector<CellWrite> WritesOf(const FrameUpdate& update);

  const std::unique_ptr<GlContext> gl_;
  Traits traits_;
  OpenGlOptions options_;
  Divergence divergence_ = Divergence::kEveryUnit;
  std::atomic<uint64_t> device_bytes_ = 0;
  std::unique_ptr<GlPasses> passes_;
  std::optional<TextureUnits> units_;
  std::vector<Cell> atlas_cells_;  // As the GPU has them.

  // Of the latest frame.
  GlFrame* open_frame_ = nullptr;
  GLuint lease_ = 0;
  std::vector<GLuint> unit_textures_;
  size_t write_count_ = 0;
  std::optional<BorrowedState> bindings_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_OPENGL_OPENGL_BACKEND_H_
