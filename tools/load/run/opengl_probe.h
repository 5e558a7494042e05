#ifndef TESSERA_TOOLS_LOAD_RUN_OPENGL_PROBE_H_
#define TESSERA_TOOLS_LOAD_RUN_OPENGL_PROBE_H_

#include "tools/gpu/probe.h"
#include "tools/load/run/opengl_context.h"

namespace tessera::load {

// A probe in the client's OpenGL context, which must be current, and owns its objects. Any error
// of OpenGL's fails the frame.
class OpenGlProbe final : public AnyProbe {
 public:
  static Result<std::unique_ptr<OpenGlProbe>> Create(Client& client, uint32_t max_samples);

  Status Record(std::span<const Sample> samples, Feedback feedback) override;
  Status Submit() override;
  Result<std::vector<Color>> Read() const override;
  bool reached_all_pages() const override { return frame_.atlases_left_out == 0; }

  const OpenGlFrame& last_frame() const { return frame_; }

 private:
  OpenGlProbe(Client& client, uint32_t max_samples) : client_(client), max_samples_(max_samples) {}

  Client& client_;
  const uint32_t max_samples_;
  GLuint program_ = 0;
  GLuint samples_ = 0;
  GLuint results_ = 0;
  uint32_t count_ = 0;
  OpenGlFrame frame_;
};

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_OPENGL_PROBE_H_
