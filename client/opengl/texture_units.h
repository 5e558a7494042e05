#ifndef TESSERA_CLIENT_OPENGL_TEXTURE_UNITS_H_
#define TESSERA_CLIENT_OPENGL_TEXTURE_UNITS_H_

#include <cstdint>
#include <vector>

#include "client/runtime/backend.h"

namespace tessera {

// Decides which atlases get the texture units, for a context without bindless handles.
//
// When there are too few, held pages come first and then the coarsest. A page that has a layer in
// an atlas without a unit is hidden: the GPU's table gets a key in its place that matches no page.
// Shaders then find an ancestor, as for any page that is absent. It calls no OpenGL.
class TextureUnits {
 public:
  explicit TextureUnits(uint32_t count) : count_(count) {}

  // Takes in every frame's update. Returns what to write to the table, in place of its writes.
  std::vector<CellWrite> Apply(const FrameUpdate& update);

  // For each unit that is used, its atlas's place in the imports.
  const std::vector<uint32_t>& atlases() const { return atlases_; }
  // The atlases that hold some page of the client's and have no unit.
  uint32_t left_out() const { return left_out_; }
  bool hides_held_page() const { return hides_held_page_; }

 private:
  uint32_t capacity() const { return records_[0][0] + 1; }
  uint32_t ShapeField(uint32_t entry, uint32_t shift, uint32_t bits) const;
  std::vector<uint32_t> EntriesByPriority() const;
  // Returns which entries to hide.
  std::vector<bool> Choose();

  const uint32_t count_;
  // The shaders' buffers as they would be with nothing hidden.
  std::vector<Cell> records_;
  std::vector<Cell> table_;
  std::vector<bool> hidden_;  // By entry. Empty while there are units for all.
  std::vector<uint32_t> atlases_;
  uint32_t left_out_ = 0;
  bool hides_held_page_ = false;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_OPENGL_TEXTURE_UNITS_H_
