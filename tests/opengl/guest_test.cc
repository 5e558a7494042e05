// The library as a guest in the application's context.
#include <thread>

#include "tests/opengl/fixture.h"

namespace tessera::test {
namespace {

using Profile = OpenGlContext::Profile;

constexpr GLuint kBindings = 16;
constexpr GLuint kUnits = 64;
constexpr GLuint kNames = 200;  // More than these tests ever make of a kind.

// Whatever state the library could be suspected of changing.
std::vector<GLint64> State() {
  std::vector<GLint64> state;
  const auto add = [&](GLenum name) { glGetInteger64v(name, &state.emplace_back()); };
  for (const GLenum name : {GL_CURRENT_PROGRAM, GL_ACTIVE_TEXTURE, GL_SHADER_STORAGE_BUFFER_BINDING,
                            GL_COPY_READ_BUFFER_BINDING, GL_COPY_WRITE_BUFFER_BINDING,
                            GL_ARRAY_BUFFER_BINDING, GL_PROGRAM_PIPELINE_BINDING})
    add(name);
  const GLenum active = state[1];
  for (GLuint binding = 0; binding < kBindings; ++binding) {
    for (const GLenum name : {GL_SHADER_STORAGE_BUFFER_BINDING, GL_SHADER_STORAGE_BUFFER_START,
                              GL_SHADER_STORAGE_BUFFER_SIZE})
      glGetInteger64i_v(name, binding, &state.emplace_back());
  }
  for (GLuint unit = 0; unit < kUnits; ++unit) {
    glActiveTexture(GL_TEXTURE0 + unit);
    for (const GLenum name : {GL_TEXTURE_BINDING_2D, GL_TEXTURE_BINDING_3D, GL_SAMPLER_BINDING})
      add(name);
  }
  glActiveTexture(active);
  return state;
}

// Binds something of the application's everywhere. Its sampler would spoil an atlas's samples.
void ClutterState() {
  GLuint buffer = 0;
  glCreateBuffers(1, &buffer);
  glNamedBufferStorage(buffer, 1 << 16, nullptr, 0);
  for (GLuint binding = 0; binding < kBindings; binding += 3) {
    glBindBufferRange(GL_SHADER_STORAGE_BUFFER, binding, buffer, GLintptr{256} * binding, 512);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, binding + 1, buffer);
  }
  GLuint sampler = 0;
  glCreateSamplers(1, &sampler);
  glSamplerParameteri(sampler, GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE);
  for (GLuint unit = 0; unit < kUnits; ++unit) {
    GLuint texture = 0;
    glCreateTextures(unit % 2 == 0 ? GL_TEXTURE_2D : GL_TEXTURE_3D, 1, &texture);
    glBindTextureUnit(unit, texture);
    glBindSampler(unit, sampler);
  }
  glActiveTexture(GL_TEXTURE5);
  glUseProgram(Must(
      load::LinkProgram({{GL_COMPUTE_SHADER, "layout(local_size_x = 1) in; void main() {}"}})));
}

uint32_t CountObjects() {
  uint32_t count = 0;
  for (GLuint name = 1; name < kNames; ++name) {
    count += glIsTexture(name) + glIsBuffer(name) + glIsProgram(name) + glIsSampler(name);
  }
  return count;
}

// Takes every name that a client of another context may have.
void MakeObjects() {
  std::array<GLuint, kNames> names{};
  glCreateTextures(GL_TEXTURE_2D, names.size(), names.data());
  glCreateBuffers(names.size(), names.data());
  glCreateSamplers(names.size(), names.data());
  for (GLuint& name : names) name = glCreateProgram();
}

class Guest : public testing::Test {
 protected:
  // Leaves the client with atlases, and with frames in flight.
  void Use(GlRenderer& gl) const {
    const Texture texture = Must(gl->CreateTexture(labels_.desc, labels_.Producer()));
    ASSERT_OK(gl->RequireExact(std::array{Page{texture, 0, 1, 1}}, kPatience));
    for (int frame = 0; frame < 3; ++frame) {
      ASSERT_OK(gl->BeginOpenGlFrame());
      ASSERT_OK(gl->EndOpenGlFrame());
    }
  }

  Daemon daemon_{OnTestGpu({"--budget=8M"})};
  const LabelledTexture labels_{256, 256};
};

TEST_F(Guest, FramesLeaveTheStateAndTheApplicationsErrorAsTheyWere) {
  GlRenderer gl(daemon_, {.bindless = false}, Profile::kCompatibility);
  ClutterState();
  const std::vector<GLint64> before = State();
  glEnable(GL_NONE);
  Use(gl);
  EXPECT_EQ(glGetError(), GL_INVALID_ENUM);
  EXPECT_EQ(State(), before);

  ASSERT_OK(gl->BeginOpenGlFrame());
  EXPECT_NE(State(), before);
  gl.client.reset();
  EXPECT_EQ(State(), before);
}

TEST_F(Guest, AFrameIsBoundWhereTheOptionsSayAndAgainOnRequest) {
  GlRenderer gl(daemon_, {.first_buffer_binding = 9, .bindless = false, .first_texture_unit = 3});
  const std::vector<Probe::Sample> samples = Renderer::Pages(
      Must(gl->CreateTexture(labels_.desc, labels_.Producer())), labels_, {0, 0, 0, 8, 8});
  ASSERT_TRUE(gl.DrawUntilSharp(labels_, samples));
  ASSERT_OK(gl.probe().Record(samples, Feedback::kStream));
  ClutterState();
  ASSERT_OK(gl->BindOpenGlFrame());
  ASSERT_OK(gl.probe().Submit());
  EXPECT_TRUE(Renderer::Judge(labels_, samples, Must(gl.probe().Read())).sharp());
}

TEST_F(Guest, HasOneObjectUntilItsFirstFrameAndNoneInTheEnd) {
  GlRenderer gl(daemon_);
  ASSERT_OK(gl->Sync(kPatience));
  EXPECT_EQ(CountObjects(), 1U);
  EXPECT_EQ(gl->stats().device_bytes, 0U);
  Use(gl);
  EXPECT_GT(gl->stats().device_bytes, 0U);
  gl.client.reset();
  EXPECT_EQ(CountObjects(), 0U);
}

TEST_F(Guest, GoingLeavesAnotherContextAlone) {
  GlRenderer gl(daemon_);
  Use(gl);
  const auto other = Must(OpenGlContext::Create(gl.context->device(), Profile::kCore));
  MakeObjects();
  const uint32_t objects = CountObjects();
  EXPECT_ERROR(gl.client->BeginOpenGlFrame(), "context is not current");
  gl.client.reset();
  EXPECT_EQ(CountObjects(), objects);
  EXPECT_EQ(glGetError(), GL_NO_ERROR);
  EXPECT_TRUE(Eventually([&] { return daemon_.status().clients_size() == 0; }));
}

// The allocator tends to give a new context the handle of the one before.
TEST_F(Guest, GoingAfterItsContextLeavesTheSuccessorsAlone) {
  std::vector<std::unique_ptr<Client>> orphans;
  for (int round = 0; round < 4; ++round) {
    GlRenderer gl(daemon_);
    Use(gl);
    orphans.push_back(std::move(gl.client));
  }
  orphans.pop_back();  // With no context at all.
  GlRenderer last(daemon_);
  Use(last);
  MakeObjects();
  const uint32_t objects = CountObjects();
  for (const std::unique_ptr<Client>& orphan : orphans)
    EXPECT_ERROR(orphan->BeginOpenGlFrame(), "context is not current");
  orphans.clear();
  EXPECT_EQ(CountObjects(), objects);
}

TEST_F(Guest, AnotherThreadCanWaitForPagesButNotDraw) {
  GlRenderer gl(daemon_);
  const Texture texture = Must(gl->CreateTexture(labels_.desc, labels_.Producer()));
  std::thread([&] {
    EXPECT_OK(gl.client->RequireExact(std::array{Page{texture, 0, 1, 1}}, kPatience));
    EXPECT_ERROR(gl.client->BeginOpenGlFrame(), "context is not current");
  }).join();
  EXPECT_TRUE(gl.Draw(labels_, Renderer::Pages(texture, labels_, {0, 1, 1, 2, 2})).sharp());
}

TEST_F(Guest, MisuseGetsItsCause) {
  const ClientOptions options{.daemon = daemon_.address()};
  EXPECT_ERROR(Client::ConnectOpenGl(options), "no OpenGL context of EGL or GLX is current");
  EXPECT_ERROR(Must(Client::Connect(options))->BeginOpenGlFrame(), "not connected for OpenGL");
  GlRenderer gl(daemon_);
  EXPECT_ERROR(Client::ConnectOpenGl(options, {.first_buffer_binding = UINT32_MAX}),
               "shader storage bindings 4294967295 to 4294967298");
  EXPECT_ERROR(Client::ConnectOpenGl(options, {.bindless = false, .first_texture_unit = 1000}),
               "texture units 1000 to");
  EXPECT_ERROR(Client::ConnectOpenGl(options, {.bindless = false, .texture_units = 1000}),
               "a shader may use only");
  EXPECT_ERROR(gl->BeginFrame(nullptr), "BeginOpenGlFrame");
  EXPECT_ERROR(gl->EndOpenGlFrame(), "no frame has been begun");
  EXPECT_ERROR(gl->BindOpenGlFrame(), "no frame has been begun");
  ASSERT_OK(gl->BeginOpenGlFrame());
  EXPECT_ERROR(gl->BeginOpenGlFrame(), "neither ended nor abandoned");
}

}  // namespace
}  // namespace tessera::test
