// The options and results of a client that draws with OpenGL. <tessera/tessera.h> has its calls.
#ifndef TESSERA_OPENGL_H_
#define TESSERA_OPENGL_H_

#include <cstdint>

namespace tessera {

// What the application sets aside for paged textures. Whole textures need none of it.
struct OpenGlOptions {
  uint32_t first_buffer_binding = 4;  // Of four shader storage bindings.
  bool bindless = true;               // False: texture units, even where there are handles.
  uint32_t first_texture_unit = 32;
  uint32_t texture_units = 0;  // 0: all that a shader stage may use, but for 8.
};

enum class ShaderStage : uint8_t { kFragment, kCompute, kOther };

struct OpenGlFrame {
  uint64_t number = 0;
  bool bindless = false;
  // For want of texture units. Their pages are drawn from coarser mips.
  uint32_t atlases_left_out = 0;
  uint64_t page_table_bytes = 0;  // What was sent to the GPU.
};

}  // namespace tessera

#endif  // TESSERA_OPENGL_H_
