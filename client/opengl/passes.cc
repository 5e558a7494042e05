#include "client/opengl/passes.h"

#include <algorithm>
#include <bit>

#include "client/opengl/shader_text.h"
#include "common/base/status.h"
#include "fmt/format.h"

namespace tessera {
namespace {

constexpr uint32_t kMaxWorkgroups = 65535;
constexpr size_t kMinWrites = 4096;
constexpr GLbitfield kMapped =
    GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;

}  // namespace

Result<std::unique_ptr<GlPasses>> GlPasses::Create(GlContext& gl, std::atomic<uint64_t>& bytes) {
  std::unique_ptr<GlPasses> passes(new GlPasses(gl, bytes));
  ASSIGN_OR_RETURN(passes->apply_writes_, passes->Compile(ApplyWritesText()));
  ASSIGN_OR_RETURN(passes->compact_marks_, passes->Compile(CompactMarksText()));
  RETURN_IF_ERROR(passes->Resize(passes->blank_lease_, sizeof(Cell), 0));
  passes->Clear(passes->blank_lease_);
  return passes;
}

Result<GlObject> GlPasses::Compile(const char* text) const {
  GlObject program(
      gl_, gl_.CreateShaderProgramv(GL_COMPUTE_SHADER, 1, &text),
      [destroy = gl_.DeleteProgram](GLsizei /*count*/, const GLuint* name) { destroy(*name); });
  GLint linked = GL_FALSE;
  gl_.GetProgramiv(program.get(), GL_LINK_STATUS, &linked);
  if (linked == GL_TRUE) return program;
  std::array<char, 1024> log{};
  gl_.GetProgramInfoLog(program.get(), log.size(), nullptr, log.data());
  return InternalError(fmt::format("cannot compile the library's shader: {}", log.data()));
}

Status GlPasses::Resize(GlBuffer& buffer, uint64_t bytes, GLbitfield flags) {
  if (buffer.bytes == bytes) return OkStatus();
  GLuint name = 0;
  gl_.CreateBuffers(1, &name);
  GlBuffer made{GlObject(gl_, name, gl_.DeleteBuffers), bytes};
  gl_.NamedBufferStorage(name, bytes, nullptr, flags);
  GLint64 size = 0;
  gl_.GetNamedBufferParameteri64v(name, GL_BUFFER_SIZE, &size);
  if (size == 0) return gl_.Failure(fmt::format("cannot make a buffer of {} bytes", bytes));
  if ((flags & kMapped) != 0) {
    void* const mapped = gl_.MapNamedBufferRange(name, 0, bytes, kMapped);
    if (mapped == nullptr) return gl_.Failure("cannot map the feedback");
    made.mapped = {static_cast<Cell*>(mapped), bytes / sizeof(Cell)};
    std::ranges::fill(made.mapped, Cell{});
  }
  bytes_ += bytes - buffer.bytes;
  buffer = std::move(made);
  return OkStatus();
}

Status GlPasses::SizeUpload(GlBuffer& upload, size_t writes) {
  const uint64_t bytes = std::bit_ceil(std::max(writes, kMinWrites)) * sizeof(CellWrite);
  return Resize(upload, std::max(upload.bytes, bytes), GL_DYNAMIC_STORAGE_BIT);
}

Status GlPasses::SizeReadback(GlBuffer& readback, uint32_t cells) {
  return Resize(readback, cells * sizeof(Cell), kMapped | GL_CLIENT_STORAGE_BIT);
}

Status GlPasses::SizeShared(const FrameUpdate& update) {
  RETURN_IF_ERROR(Resize(records_, update.records.cells * sizeof(Cell), 0));
  RETURN_IF_ERROR(Resize(table_, update.table.cells * sizeof(Cell), 0));
  return Resize(marks_, update.marks.cells * sizeof(Cell), 0);
}

void GlPasses::Clear(const GlBuffer& buffer) const {
  gl_.ClearNamedBufferData(buffer.object.get(), GL_R32UI, GL_RED_INTEGER, GL_UNSIGNED_INT, nullptr);
}

void GlPasses::Dispatch(uint32_t invocations) const {
  gl_.DispatchCompute(
      std::min(kMaxWorkgroups, (invocations + TESSERA_WORKGROUP_SIZE - 1) / TESSERA_WORKGROUP_SIZE),
      1, 1);
}

void GlPasses::ApplyWrites(const FrameUpdate& update, std::span<const CellWrite> writes,
                           const GlBuffer& upload) const {
  gl_.MemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT | GL_BUFFER_UPDATE_BARRIER_BIT);
  if (update.records.clear) Clear(records_);
  if (update.table.clear) Clear(table_);
  if (update.marks.clear) Clear(marks_);
  gl_.NamedBufferSubData(upload.object.get(), 0, writes.size_bytes(), writes.data());
  gl_.ProgramUniform1ui(apply_writes_.get(), 0, writes.size());

  BorrowedState state(gl_);
  state.UseProgram(apply_writes_.get());
  state.BindStorage(TESSERA_BINDING_WRITES, upload.object.get());
  state.BindStorage(TESSERA_BINDING_RECORDS, records_.object.get());
  state.BindStorage(TESSERA_BINDING_TABLE, table_.object.get());
  state.BindStorage(TESSERA_BINDING_MARKS, marks_.object.get());
  Dispatch(writes.size());
  gl_.MemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
  if (update.written_atlases.none()) return;
  // The driver does not know of the daemon's writes, and its caches may hold a slot's old texels.
  gl_.MemoryBarrier(GL_TEXTURE_FETCH_BARRIER_BIT);
  gl_.TextureBarrier();
}

void GlPasses::CompactMarks(const GlBuffer& readback) const {
  BorrowedState state(gl_);
  state.UseProgram(compact_marks_.get());
  state.BindStorage(TESSERA_BINDING_MARKS, marks_.object.get());
  state.BindStorage(TESSERA_BINDING_READBACK, readback.object.get());
  gl_.MemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
  Dispatch(marks_.bytes / sizeof(Cell) - 1);
  gl_.MemoryBarrier(GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT);
}

void GlPasses::Bind(BorrowedState& state, GLuint first_binding, GLuint lease) const {
  state.BindStorage(first_binding + TESSERA_BINDING_RECORDS, records_.object.get());
  state.BindStorage(first_binding + TESSERA_BINDING_TABLE, table_.object.get());
  state.BindStorage(first_binding + TESSERA_BINDING_MARKS, marks_.object.get());
  state.BindStorage(first_binding + TESSERA_BINDING_LEASES,
                    lease != 0 ? lease : blank_lease_.object.get());
}

}  // namespace tessera
