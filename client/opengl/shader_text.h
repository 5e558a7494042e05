// The shaders of shaders/, as text that an OpenGL driver can compile.
#ifndef TESSERA_CLIENT_OPENGL_SHADER_TEXT_H_
#define TESSERA_CLIENT_OPENGL_SHADER_TEXT_H_

#include <cstdint>
#include <string>

#include "tessera/opengl.h"

namespace tessera {

// OpenGL lets neighbouring invocations sample different textures only with an extension's help.
enum class Divergence : uint8_t {
  kAllowed,    // GL_NV_gpu_shader5.
  kBallot,     // GL_ARB_shader_ballot: they take turns, one atlas at a time.
  kEveryUnit,  // Neither: they step through all units together.
};

// `options` has no default left to fill in, and is bindless only if the context is.
std::string SamplingText(const OpenGlOptions& options, Divergence divergence, ShaderStage stage);

// Whole compute shaders.
const char* ApplyWritesText();
const char* CompactMarksText();

}  // namespace tessera

#endif  // TESSERA_CLIENT_OPENGL_SHADER_TEXT_H_
