#include "client/opengl/shader_text.h"

#include "fmt/format.h"

namespace tessera {

std::string SamplingText(const OpenGlOptions& options, Divergence divergence, ShaderStage stage) {
  std::string text = "\n";
  if (options.bindless) text += "#extension GL_ARB_bindless_texture : require\n";
  if (divergence == Divergence::kAllowed)
    text += "#extension GL_NV_gpu_shader5 : require\n#define TESSERA_GL_DIVERGES\n";
  if (divergence == Divergence::kBallot)
    text += "#extension GL_ARB_shader_ballot : require\n#define TESSERA_GL_BALLOT\n";
  text += fmt::format("#define TESSERA_OPENGL\n#define TESSERA_GL_FIRST_BINDING {}\n",
                      options.first_buffer_binding);
  if (!options.bindless) {
    text += fmt::format("#define TESSERA_GL_FIRST_UNIT {}\n#define TESSERA_GL_UNITS {}\n",
                        options.first_texture_unit, options.texture_units);
  }
  if (stage == ShaderStage::kFragment) text += "#define TESSERA_IN_FRAGMENT\n";
  if (stage == ShaderStage::kCompute) text += "#define TESSERA_IN_COMPUTE\n";
  return text +
#include "tessera.glsl.inc"
      ;
}

const char* ApplyWritesText() {
  return
#include "apply_writes.comp.inc"
      ;
}

const char* CompactMarksText() {
  return
#include "compact_marks.comp.inc"
      ;
}

}  // namespace tessera
