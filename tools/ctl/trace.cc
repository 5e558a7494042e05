#include "tools/ctl/trace.h"

#include <array>
#include <map>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"
#include "common/base/atomic_file.h"
#include "common/base/status.h"
#include "common/format/page_key.h"
#include "tools/ctl/json.h"
#include "tools/ctl/textures.h"

namespace tessera::ctl {
namespace {

constexpr std::array kPhases = {"queued", "read", "upload"};
// The daemon's own track is process 1.
constexpr uint32_t kFirstTexturePid = 2;

// A file's name comes before its folder, because Perfetto cuts a long title off at the right.
std::string TrackName(const v1::TextureStatus& texture) {
  std::string name = DisplayName(texture);
  const size_t slash = name.rfind('/');
  if (!name.starts_with('/') || slash == 0) return name;
  return name.substr(slash + 1) + " in " + name.substr(0, slash);
}

// Turns events into the entries of "traceEvents", each with a comma before it.
class TraceWriter {
 public:
  void Add(const v1::EventBatch& batch) {
    summary_.events += batch.events_size();
    summary_.skipped += batch.skipped();
    summary_.missed += MissedEvents(batch);
    const uint32_t before = std::exchange(one_page_in_, batch.one_page_in());
    // After a gap, a request that was noted may have been dropped and made again.
    if (one_page_in_ > before || !batch.missed().empty()) requested_.clear();
    if (!batch.missed().empty()) Note(absl::StrFormat("missed %d events", MissedEvents(batch)));
    if (one_page_in_ != before) Note(absl::StrFormat("following one page in %d", one_page_in_));
    for (const v1::Event& event : batch.events()) Add(event);
  }

  // A texture's number can pass to another, so a track can have several names.
  void Name(const v1::TextureList& list) {
    for (const v1::TextureStatus& texture : list.textures()) {
      const std::string name = TrackName(texture);
      std::string& known = names_[texture.id()];
      if (!known.ends_with(name)) known += ": " + name;
    }
  }
  bool lacks_names() { return std::exchange(lacks_names_, false); }

  void Finish() {
    for (const auto& [texture, name] : names_) {
      Entry(R"("ph":"M","name":"process_name","pid":%d,"args":{"name":%s})",
            texture + kFirstTexturePid, JsonString(absl::StrFormat("texture %d%s", texture, name)));
    }
  }

  std::string TakeText() { return std::exchange(text_, {}); }
  const TraceSummary& summary() const { return summary_; }

 private:
  // When each phase began, where that was seen.
  using Way = std::array<std::optional<uint64_t>, kPhases.size()>;

  template <typename... Arguments>
  void Entry(const absl::FormatSpec<Arguments...>& fields, const Arguments&... arguments) {
    text_ += ",\n{" + absl::StrFormat(fields, arguments...) + "}";
  }

  void Note(const std::string& text) {
    if (last_ns_ != 0)
      Entry(R"("ph":"i","s":"p","pid":1,"ts":%.3f,"name":"%s")", 1e-3 * last_ns_, text);
  }

  void Add(const v1::Event& event) {
    last_ns_ = event.time_ns();
    lacks_names_ |= names_.try_emplace(event.texture()).second;
    const PageKey page(event.texture(), event.mip(), event.x(), event.y());
    switch (event.kind()) {
      case v1::Event::REQUESTED:
        requested_[page] = event.time_ns();
        return;
      case v1::Event::READ_STARTED:
        if (const auto node = requested_.extract(page)) ways_[event.request()][0] = node.mapped();
        ways_[event.request()][1] = event.time_ns();
        return;
      case v1::Event::UPLOAD_QUEUED:
        ways_[event.request()][2] = event.time_ns();
        return;
      case v1::Event::EVICTED:
      case v1::Event::DISPLACED:
        return Entry(R"("ph":"i","s":"p","pid":%d,"ts":%.3f,"name":"%s","args":{%s})",
                     event.texture() + kFirstTexturePid, 1e-3 * event.time_ns(),
                     EventKindNames()[event.kind()], Arguments(event));
      default:
        const auto node = ways_.extract(event.request());
        AddWay(node ? node.mapped() : Way(), event);
    }
  }

  static std::string Arguments(const v1::Event& event) {
    std::string text = absl::StrFormat(R"("mip":%d,"x":%d,"y":%d,"request":%d)", event.mip(),
                                       event.x(), event.y(), event.request());
    if (event.has_slot()) {
      absl::StrAppendFormat(&text, R"(,"atlas":%d,"slot":%d,"generation":%d)", event.atlas(),
                            event.slot(), event.generation());
    }
    return text;
  }

  void AddWay(const Way& way, const v1::Event& outcome) {
    ++summary_.pages;
    const auto mark = [&](char phase, const std::string& name, uint64_t ns,
                          const std::string& arguments = "") {
      Entry(R"("ph":"%c","cat":"page","id2":{"local":"0x%x"},"pid":%d,"ts":%.3f,"name":"%s")"
            R"(,"args":{%s})",
            phase, summary_.pages, outcome.texture() + kFirstTexturePid, 1e-3 * ns, name,
            arguments);
    };
    const uint64_t end = outcome.time_ns();
    const std::string name = absl::StrFormat("mip %d", outcome.mip());
    mark('b', name, way[0].value_or(way[1].value_or(way[2].value_or(end))), Arguments(outcome));
    for (size_t phase = 0; phase < way.size(); ++phase) {
      const bool last = phase + 1 == way.size() || !way[phase + 1];
      // A read ends with the outcome only if it led to no upload.
      if (!way[phase] || (phase == 1 && last && outcome.has_slot())) continue;
      mark('b', kPhases[phase], *way[phase]);
      mark('e', kPhases[phase], last ? end : *way[phase + 1]);
    }
    mark('n', EventKindNames().at(outcome.kind()), end);
    mark('e', name, end);
  }

  std::string text_;
  TraceSummary summary_;
  absl::flat_hash_map<PageKey, uint64_t> requested_;
  absl::flat_hash_map<uint64_t, Way> ways_;  // By request number.
  std::map<uint32_t, std::string> names_;
  bool lacks_names_ = false;
  uint32_t one_page_in_ = 1;
  uint64_t last_ns_ = 0;
};

}  // namespace

Result<TraceSummary> RecordTrace(const InspectorClient& daemon, const WatchOptions& options,
                                 const std::string& path) {
  ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
  uint64_t size = 0;
  const auto append = [&](const std::string& text) {
    const uint64_t offset = std::exchange(size, size + text.size());
    return Annotate(WriteAt(file.fd(), offset, std::as_bytes(std::span(text))), path);
  };
  RETURN_IF_ERROR(append(
      R"({"traceEvents":[{"ph":"M","name":"process_name","pid":1,"args":{"name":"tesserad"}})"));
  TraceWriter writer;
  const auto learn_names = [&] {
    if (const auto textures = daemon.ListTextures(); textures.ok()) writer.Name(*textures);
  };
  bool started = false;
  const Status status = FollowEvents(daemon, options, [&](const v1::EventBatch& batch) {
    if (!std::exchange(started, true)) std::fputs("Recording. Ctrl-C ends the trace.\n", stderr);
    writer.Add(batch);
    if (writer.lacks_names()) learn_names();
    return append(writer.TakeText());
  });
  if (!started || !IsUnavailable(status)) RETURN_IF_ERROR(status);
  learn_names();
  writer.Finish();
  RETURN_IF_ERROR(append(writer.TakeText() + "]}\n"));
  RETURN_IF_ERROR(file.Commit());
  return writer.summary();
}

}  // namespace tessera::ctl
