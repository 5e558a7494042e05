// The runtime with a backend that, like OpenGL, may be used only on its context's thread.
#include <thread>

#include "client/runtime/runtime.h"
#include "tests/support/daemon.h"
#include "tests/support/labelled_texture.h"
#include "tests/support/must.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

// It keeps its buffers in host memory, and its shader asks for one page.
class ContextBackend final : public Backend {
 public:
  explicit ContextBackend(const DaemonAddress& daemon)
      : traits_{Thread::kRender, Must(FindDaemon(daemon.dir, {}, {})).greeting.gpu} {}

  const Traits& traits() const override { return traits_; }
  Result<std::unique_ptr<Import>> ImportLease(ExportedMemory /*memory*/) override {
    return std::make_unique<Counted>(*this);
  }
  Result<std::unique_ptr<Import>> ImportAtlas(uint32_t /*index*/, const AtlasPlan& /*plan*/,
                                              ExportedMemory memory) override {
    EXPECT_TRUE(memory.fd.valid());
    return std::make_unique<Counted>(*this);
  }
  Result<std::unique_ptr<BackendFrame>> MakeFrame() override {
    return std::make_unique<HostFrame>(*this);
  }

  bool Maps(ShaderPage page) const {
    return std::ranges::any_of(table_, [page](const Cell& cell) {
      return (uint64_t{cell[1]} << 32 | cell[0]) == page.bits();
    });
  }

  ShaderPage sampled;
  int imports = 0;

 private:
  struct Counted final : Import {
    explicit Counted(ContextBackend& owner) : backend(owner) { backend.Count(+1); }
    ~Counted() override { backend.Count(-1); }
    ContextBackend& backend;
  };

  struct HostFrame final : BackendFrame {
    explicit HostFrame(ContextBackend& owner) : backend(owner) {}

    Status ApplyWrites(CommandTarget /*commands*/, const FrameUpdate& update) override {
      marks.resize(update.marks.cells);
      if (update.table.clear) backend.table_.assign(update.table.cells, {});
      for (const CellWrite& write : update.writes[2])
        backend.table_[write.target & ((1U << TESSERA_TARGET_SHIFT) - 1)] = write.value;
      return OkStatus();
    }
    void CompactMarks(CommandTarget /*commands*/) override {
      const uint64_t bits = backend.sampled.bits();
      marks[1] = {static_cast<uint32_t>(bits) + 1, static_cast<uint32_t>(bits >> 32), 16};
    }
    Progress Await(FrameSignal /*signal*/, std::chrono::nanoseconds patience) override {
      backend.Count(0);
      EXPECT_EQ(patience.count(), 0) << "the render thread waits for the GPU";
      return Progress::kOver;
    }
    std::span<Cell> compacted_marks() override { return marks; }

    ContextBackend& backend;
    std::vector<Cell> marks;
  };

  void Count(int change) {
    EXPECT_EQ(std::this_thread::get_id(), context_thread_);
    imports += change;
  }

  const Traits traits_;
  const std::thread::id context_thread_ = std::this_thread::get_id();
  std::vector<Cell> table_;
};

TEST(Backends, OneThatIsBoundToAThreadImportsFreesAndAwaitsOnlyThere) {
  Daemon daemon({"--budget=16M"});
  ContextBackend backend(daemon.address());
  const ClientOptions options{.label = "context",
                              .daemon = daemon.address(),
                              .producer_threads = 1,
                              .on_error = [](const Status& /*lost*/) {}};
  std::unique_ptr<Runtime> runtime = Must(Runtime::Start(options, &backend));
  const auto draw = [&] {
    EXPECT_OK(runtime->frames()->Begin(nullptr, Feedback::kStream));
    EXPECT_OK(runtime->frames()->End(nullptr, {&backend}));
    return backend.Maps(backend.sampled);
  };
  const LabelledTexture labels(512, 512);
  const Texture texture = Must(runtime->Open(
      {TextureSource::Kind::kProduced, "", {{0, labels.layout()}}}, labels.Producer()));
  backend.sampled = {TextureIndex{texture.index}, 0, 3, 4};
  EXPECT_TRUE(Eventually(draw));
  EXPECT_GT(backend.imports, 1);

  // What is left of the dead daemon is its lease buffer.
  daemon.Kill();
  ASSERT_OK(runtime->Close(texture));
  EXPECT_TRUE(Eventually([&] { return !draw() && backend.imports == 1; }));
  runtime.reset();
  EXPECT_EQ(backend.imports, 0);
}

}  // namespace
}  // namespace tessera::test
