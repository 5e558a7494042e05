#include "tools/load/run/opengl_probe.h"

#include "common/base/status.h"
#include "fmt/format.h"

namespace tessera::load {
namespace {

constexpr uint32_t kWorkgroupSize = 64;
constexpr const char* kShader = R"(
layout(local_size_x = 64) in;
struct Sample { uint texture_index; uint layer; float u; float v; float lod; };
layout(location = 0) uniform uint count;
layout(std430, binding = 0) readonly buffer Samples { Sample samples[]; };
layout(std430, binding = 1) writeonly buffer Results { vec4 results[]; };

void main() {
  const uint i = gl_GlobalInvocationID.x;
  if (i >= count) return;
  const Sample at = samples[i];
  results[i] = tessera_sample_lod(at.texture_index, at.layer, vec2(at.u, at.v), at.lod);
})";

GLuint MakeBuffer(size_t bytes) {
  GLuint buffer = 0;
  glCreateBuffers(1, &buffer);
  glNamedBufferStorage(buffer, bytes, nullptr, GL_DYNAMIC_STORAGE_BIT);
  return buffer;
}

}  // namespace

Result<std::unique_ptr<OpenGlProbe>> OpenGlProbe::Create(Client& client, uint32_t max_samples) {
  std::unique_ptr<OpenGlProbe> probe(new OpenGlProbe(client, max_samples));
  ASSIGN_OR_RETURN(const std::string sampling, client.OpenGlShaderSource(ShaderStage::kCompute));
  ASSIGN_OR_RETURN(probe->program_, LinkProgram({{GL_COMPUTE_SHADER, sampling + kShader}}));
  probe->samples_ = MakeBuffer(max_samples * sizeof(Sample));
  probe->results_ = MakeBuffer(max_samples * sizeof(Color));
  return probe;
}

Status OpenGlProbe::Record(std::span<const Sample> samples, Feedback feedback) {
  if (samples.size() > max_samples_) return OutOfRangeError("too many samples for this probe");
  count_ = samples.size();
  glNamedBufferSubData(samples_, 0, samples.size_bytes(), samples.data());
  ASSIGN_OR_RETURN(frame_, client_.BeginOpenGlFrame(feedback));
  return OkStatus();
}

// The dispatch is made only now, because OpenGL may run it at once.
Status OpenGlProbe::Submit() {
  glUseProgram(program_);
  glUniform1ui(0, count_);
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, samples_);
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, results_);
  glDispatchCompute((count_ + kWorkgroupSize - 1) / kWorkgroupSize, 1, 1);
  glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
  return client_.EndOpenGlFrame();
}

Result<std::vector<AnyProbe::Color>> OpenGlProbe::Read() const {
  std::vector<Color> colors(count_);
  glFinish();
  glGetNamedBufferSubData(results_, 0, colors.size() * sizeof(Color), colors.data());
  client_.RetireFrame(frame_.number);
  if (const GLenum error = glGetError(); error != GL_NO_ERROR)
    return InternalError(fmt::format("OpenGL error {:#x}", error));
  return colors;
}

}  // namespace tessera::load
