#ifndef TESSERA_CLIENT_OPENGL_BORROWED_STATE_H_
#define TESSERA_CLIENT_OPENGL_BORROWED_STATE_H_

#include <map>
#include <optional>
#include <span>

#include "client/opengl/context.h"

namespace tessera {

// Every change that the library makes to the context's state goes through here, and is undone when
// this is destroyed. An object that the application has deleted meanwhile comes back as none.
class BorrowedState {
 public:
  explicit BorrowedState(const GlContext& gl) : gl_(gl) {}
  BorrowedState(const BorrowedState&) = delete;
  ~BorrowedState();

  void UseProgram(GLuint program);
  void BindStorage(GLuint binding, GLuint buffer);
  // 2D textures, with their own sampling parameters.
  void BindTextures(GLuint first_unit, std::span<const GLuint> textures);

 private:
  struct Storage {
    GLint buffer = 0;
    GLint64 start = 0;
    GLint64 size = 0;  // 0 for the whole buffer.
  };
  struct Unit {
    GLint texture = 0;
    GLint sampler = 0;
  };

  void RestoreUnits() const;

  const GlContext& gl_;
  // As they were found.
  std::optional<GLint> program_;
  std::map<GLuint, Storage> storage_;
  std::map<GLuint, Unit> units_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_OPENGL_BORROWED_STATE_H_
