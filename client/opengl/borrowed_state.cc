#include "client/opengl/borrowed_state.h"

namespace tessera {
namespace {

GLuint IfAlive(GLint name, GLboolean (*is_object)(GLuint)) {
  return name != 0 && is_object(name) == GL_TRUE ? name : 0;
}

}  // namespace

BorrowedState::~BorrowedState() {
  if (!gl_.IsCurrent()) return;
  if (program_) gl_.UseProgram(IfAlive(*program_, gl_.IsProgram));
  for (const auto& [binding, found] : storage_) {
    const GLuint buffer = IfAlive(found.buffer, gl_.IsBuffer);
    const GLintptr start = found.start;
    const GLsizeiptr size = found.size;
    if (buffer == 0 || size == 0) {
      gl_.BindBuffersBase(GL_SHADER_STORAGE_BUFFER, binding, 1, &buffer);
    } else {
      gl_.BindBuffersRange(GL_SHADER_STORAGE_BUFFER, binding, 1, &buffer, &start, &size);
    }
  }
  if (!units_.empty()) RestoreUnits();
}

void BorrowedState::UseProgram(GLuint program) {
  if (!program_) program_ = gl_.Integer(GL_CURRENT_PROGRAM);
  gl_.UseProgram(program);
}

void BorrowedState::BindStorage(GLuint binding, GLuint buffer) {
  if (!storage_.contains(binding)) {
    Storage& found = storage_[binding];
    gl_.GetIntegeri_v(GL_SHADER_STORAGE_BUFFER_BINDING, binding, &found.buffer);
    if (found.buffer != 0) {
      gl_.GetInteger64i_v(GL_SHADER_STORAGE_BUFFER_START, binding, &found.start);
      gl_.GetInteger64i_v(GL_SHADER_STORAGE_BUFFER_SIZE, binding, &found.size);
    }
  }
  // Unlike glBindBufferBase(), this leaves the target's general binding alone.
  gl_.BindBuffersBase(GL_SHADER_STORAGE_BUFFER, binding, 1, &buffer);
}

// Through the active unit, because glBindTextureUnit() with no texture would clear all of a unit's
// targets.
void BorrowedState::BindTextures(GLuint first_unit, std::span<const GLuint> textures) {
  if (textures.empty()) return;
  const GLint active = gl_.Integer(GL_ACTIVE_TEXTURE);
  GLuint unit = first_unit;
  for (const GLuint texture : textures) {
    gl_.ActiveTexture(GL_TEXTURE0 + unit);
    if (!units_.contains(unit))
      units_[unit] = {gl_.Integer(GL_TEXTURE_BINDING_2D), gl_.Integer(GL_SAMPLER_BINDING)};
    gl_.BindTexture(GL_TEXTURE_2D, texture);
    gl_.BindSampler(unit++, 0);
  }
  gl_.ActiveTexture(active);
}

void BorrowedState::RestoreUnits() const {
  const GLint active = gl_.Integer(GL_ACTIVE_TEXTURE);
  for (const auto& [unit, found] : units_) {
    gl_.ActiveTexture(GL_TEXTURE0 + unit);
    gl_.BindTexture(GL_TEXTURE_2D, IfAlive(found.texture, gl_.IsTexture));
    gl_.BindSampler(unit, IfAlive(found.sampler, gl_.IsSampler));
  }
  gl_.ActiveTexture(active);
}

}  // namespace tessera
