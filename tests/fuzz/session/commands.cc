#include "tests/fuzz/session/commands.h"

#include <google/protobuf/stubs/logging.h>

#include <algorithm>
#include <iterator>

#include "common/format/page_file_reader.h"
#include "common/ipc/wire.h"
#include "tests/fuzz/sample_page_file.h"
#include "tests/support/files.h"
#include "tests/support/must.h"

namespace tessera::fuzz {
namespace {

constexpr size_t kFewTextures = 6;

// Two files with pages in common, and a UDIM set with layers.
const std::vector<PageFileReader>& SampleFiles() {
  static const std::vector<PageFileReader> kFiles = [] {
    const test::TempDir folder;
    std::vector<PageFileReader> files;
    const auto add = [&](const TextureDesc& desc, uint32_t tiles, Compression compression) {
      WriteSamplePageFile(folder / "file", desc, tiles, compression);
      files.push_back(test::Must(PageFileReader::Open(folder / "file")));
    };
    TextureDesc desc{.width = 256, .height = 200, .page_size = 32, .layers = {{Format::kBc7}}};
    add(desc, 1, Compression::kNone);
    desc.mips = 1;
    add(desc, 1, Compression::kNone);
    desc.mips = 4;
    desc.layers = {{Format::kBc7}, {Format::kBc4}, {Format::kBc7}};
    add(desc, 2, Compression::kLz4);
    return files;
  }();
  return kFiles;
}

// Fills in the commands of one message. Each method may leave its command empty.
class Composer {
 public:
  Composer(Choices& choices, ModelClient& client)
      : choices_(choices), client_(client), state_(client.state()) {}

  // Returns whether another command may follow, which cannot know what this one changes.
  bool Compose(v1::Command& command) {
    switch (state_.textures.empty() ? choices_.Below(3) : choices_.Below(28)) {
      case 0:
        return OpenFile(command), false;
      case 1:
        return Create(command), false;
      case 2:
        return OpenNamed(command), false;
      case 3:
        return command.set_close_texture(choices_.Mostly(AnyOf(state_.textures).first)), false;
      case 4:
        return AddPages(*command.mutable_prefetch()->mutable_pages()), true;
      case 5:
        return AddPages(*command.mutable_pin()->mutable_pages()), true;
      case 6:
        return AddPages(*command.mutable_unpin()->mutable_pages()), true;
      case 7:
        command.mutable_exact()->set_id(choices_.Below(256));
        command.mutable_exact()->set_frame(choices_.OneIn(2));
        return AddPages(*command.mutable_exact()->mutable_pages()), true;
      case 8:
        return Invalidate(command), true;
      case 9:
        return command.set_ping(choices_.Below(256)), true;
      case 10:
        return command.set_pong(true), true;
      case 11:
        return ReleaseAtlas(command), false;
      case 12:
      case 13:
      case 14:
        return command.set_acknowledge_batch(choices_.Mostly(state_.last_batch)), true;
      case 15:
      case 16:
      case 17:
        return Produce(command), false;
      case 24:
        return OpenWhole(command), false;
      case 25:
      case 26:
      case 27:
        return SupplyOrCloseWhole(command), false;
      default:
        return ChangeView(*command.mutable_change_view()), true;
    }
  }

 private:
  template <typename Container>
  const typename Container::value_type& AnyOf(const Container& container) {
    return *std::next(container.begin(), choices_.Below(container.size()));
  }

  // It and the next are free.
  uint32_t NewHandle() {
    uint32_t handle = 0;
    while (state_.textures.contains(handle) || state_.textures.contains(handle + 1)) ++handle;
    return choices_.Mostly(handle);
  }

  bool may_open() const { return state_.textures.size() < kFewTextures; }
  std::string Name() { return choices_.Among({"", "a", "b"}); }

  void OpenFile(v1::Command& command) {
    if (!may_open()) return;
    const PageFileReader& file = AnyOf(SampleFiles());
    v1::SideMessage ticket;
    ticket.set_file(1);
    client_.SendAside(ticket, choices_.OneIn(32) ? -1 : file.fd());
    // With another file's header, every read fails.
    const std::vector<std::byte> header =
        (choices_.OneIn(16) ? AnyOf(SampleFiles()) : file).header().Serialize();
    v1::OpenFile& open = *command.mutable_open_file();
    open.set_first_texture(NewHandle());
    open.set_ticket(choices_.Mostly(ticket.file()));
    open.set_offset(choices_.Mostly(0));
    open.set_header(header.data(), header.size());
  }

  void Create(v1::Command& command) {
    if (!may_open()) return;
    const uint32_t kind = choices_.Below(4);
    TextureDesc desc{.width = kind == 3 ? 1U << 20 : 200,
                     .height = 130,
                     .mips = kind == 1 ? 1U : 0U,
                     .page_size = 32,
                     .layers = {{Format::kBc7}}};
    if (kind == 2) desc.layers = {{Format::kRgba8}, {Format::kBc4}};
    v1::CreateTexture& create = *command.mutable_create_texture();
    v1::Layout& layout = *create.mutable_layout() = ToWire(desc);
    if (choices_.OneIn(8)) {
      layout.set_width(choices_.Mostly(1 + choices_.Below(256)));
      layout.set_height(choices_.Mostly(layout.height()));
      layout.set_mips(choices_.Mostly(choices_.Below(4)));
      layout.set_page_size(choices_.Mostly(16 << choices_.Below(6)));
      layout.set_border(choices_.Mostly(4 * choices_.Below(5)));
      for (uint32_t more = choices_.Below(kMaxLayers); more > 0; --more) {
        v1::Layout::Layer layer = layout.layers(0);
        layer.set_format(choices_.Mostly(1 + choices_.Below(20)));
        *layout.add_layers() = layer;
      }
    }
    create.set_texture(NewHandle());
    create.set_name(Name());
    create.set_take_over(choices_.OneIn(2));
  }

  void OpenNamed(v1::Command& command) {
    if (!may_open()) return;
    command.mutable_open_named()->set_texture(NewHandle());
    command.mutable_open_named()->set_name(Name());
  }

  // A run of one texture's pages, counted from the finest or from the coarsest.
  void AddPages(google::protobuf::RepeatedField<uint64_t>& pages) {
    const auto& [handle, layout] = AnyOf(state_.textures);
    if (!layout) return;
    const bool from_coarsest = choices_.OneIn(4);
    const uint32_t first = choices_.Below(64);
    const uint32_t end = first + choices_.Among({1, 0, 2, 5, 12, 40});
    for (uint32_t i = first; i < end; ++i) {
      const uint32_t number = i % layout->page_count();
      pages.Add(layout->PageAt(from_coarsest ? layout->page_count() - 1 - number : number)
                    .In(handle)
                    .bits());
    }
    if (!pages.empty()) pages[0] = choices_.Mostly(pages[0]);
  }

  void ChangeView(v1::ChangeView& change) {
    AddPages(*change.mutable_dropped());
    AddPages(*change.mutable_wanted());
    const auto rank = static_cast<char>(choices_.Below(256));
    change.set_ranks(std::string(choices_.Mostly(change.wanted_size()) % 256, rank));
  }

  void Invalidate(v1::Command& command) {
    if (state_.created.empty()) return;
    v1::Invalidate& invalidate = *command.mutable_invalidate();
    invalidate.set_texture(choices_.Mostly(AnyOf(state_.created)));
    invalidate.set_mip(choices_.Mostly(choices_.Below(8)));
    invalidate.set_x0(choices_.Mostly(choices_.Below(3)));
    invalidate.set_y0(choices_.Mostly(choices_.Below(3)));
    invalidate.set_x1(choices_.Among({UINT32_MAX, 1U, 4U}));
    invalidate.set_y1(choices_.Among({UINT32_MAX, 1U, 4U}));
  }

  void Produce(v1::Command& command) {
    if (state_.orders.empty()) return;
    const v1::ProduceOrder& order = AnyOf(state_.orders).second;
    v1::Produced& produced = *command.mutable_produced();
    produced.set_order(choices_.Mostly(order.order()));
    const uint64_t halves = choices_.Mostly(2 * order.offsets_size()) % 256;
    for (uint64_t i = 0; i < halves; ++i) produced.add_hashes(order.order() << 8 | i);
    if (choices_.OneIn(8)) produced.add_failed(choices_.Mostly(0));
  }

  void OpenWhole(v1::Command& command) {
    if (state_.wholes.size() >= kFewTextures) return;
    v1::OpenWhole& open = *command.mutable_open_whole();
    open.set_whole(choices_.Mostly(state_.wholes.empty() ? 0 : state_.wholes.rbegin()->first + 1));
    open.set_memory(static_cast<v1::OpenWhole::Memory>(choices_.Mostly(choices_.Below(3))));
    v1::WholeKey& key = *open.mutable_key();
    const uint32_t content = choices_.Below(6);
    key.set_kind(choices_.Mostly(content % 3));
    key.set_format(choices_.Mostly(Raw(content < 3 ? Format::kRgba8 : Format::kBc7)));
    key.set_width(choices_.Mostly(5 + 11 * content));
    key.set_height(choices_.Mostly(key.width()));
    key.set_images(choices_.Mostly(content % 3 == 0 ? 1 : 6));
    key.set_mips(choices_.Mostly(3));
    key.set_channels(choices_.Mostly(content == 0 ? 3 : 0));
    for (int half = 0; half < 4; ++half) key.add_hashes(content);
  }

  void SupplyOrCloseWhole(v1::Command& command) {
    if (state_.wholes.empty()) return;
    const auto& [number, staging] = AnyOf(state_.wholes);
    if (choices_.OneIn(4)) return command.set_close_whole(choices_.Mostly(number));
    v1::SupplyWhole& supply = *command.mutable_supply_whole();
    supply.set_whole(choices_.Mostly(number));
    if (staging == 0 || choices_.OneIn(8)) return supply.set_prepared(!choices_.OneIn(4));
    supply.set_staged(choices_.Mostly(staging));
  }

  void ReleaseAtlas(v1::Command& command) {
    if (!state_.retired_atlases.empty())
      command.set_release_atlas(choices_.Mostly(AnyOf(state_.retired_atlases)));
  }

  Choices& choices_;
  ModelClient& client_;
  const ModelClient::State& state_;
};

}  // namespace

void SendChosenMessage(Choices& choices, ModelClient& client) {
  v1::ClientMessage message;
  if (!client.state().token.empty() && !choices.OneIn(64)) {
    v1::Hello& hello = *message.add_commands()->mutable_hello();
    hello.set_token(choices.OneIn(64) ? choices.Text() : client.state().token);
    hello.set_label(choices.Among({"", "heavy"}));
  }
  if (choices.OneIn(128)) {
    const google::protobuf::LogSilencer about_bad_text;
    if (message.MergeFromString(choices.Text())) return client.Send(message);
    return client.CloseStream();  // As gRPC does.
  }
  Composer composer(choices, client);
  bool may_go_on = true;
  for (uint32_t count = 1 + choices.Below(3); count > 0 && may_go_on; --count) {
    v1::Command command;
    may_go_on = composer.Compose(command);
    if (command.kind_case() != v1::Command::KIND_NOT_SET) *message.add_commands() = command;
  }
  client.Send(message);
}

}  // namespace tessera::fuzz
