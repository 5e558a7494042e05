#include "common/format/trace.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/format/format.h"

namespace tessera {
namespace {

using Word = absl::string_view;

constexpr uint32_t kMaxClients = 16384;
constexpr size_t kLongestQuote = 40;

Status Expected(const std::string& what, Word found) {
  return InvalidArgumentError(absl::StrFormat(
      "expected %s, not \"%s%s\"", what, Printable(std::string(found.substr(0, kLongestQuote))),
      found.size() > kLongestQuote ? "..." : ""));
}

bool ParseNumber(Word word, uint32_t& number) {
  return !word.empty() && absl::ascii_isdigit(word[0]) && absl::SimpleAtoi(word, &number);
}

// Whether `word` is exactly so many numbers.
bool ParseNumbers(Word word, char separator, std::span<uint32_t> numbers) {
  size_t count = 0;
  for (const Word part : absl::StrSplit(word, separator)) {
    if (count == numbers.size() || !ParseNumber(part, numbers[count])) return false;
    ++count;
  }
  return count == numbers.size();
}

Status ParseProperty(Word word, TextureDesc& desc) {
  const std::pair<Word, Word> property = absl::StrSplit(word, absl::MaxSplits('=', 1));
  if (property.first == "formats") {
    desc.layers.clear();
    for (const Word name : absl::StrSplit(property.second, ',')) {
      const std::optional<Format> format = FormatNamed(std::string(name));
      if (!format) return Expected("a format such as bc7", name);
      desc.layers.push_back({.format = *format});
    }
    return OkStatus();
  }
  uint32_t* number = property.first == "page"     ? &desc.page_size
                     : property.first == "border" ? &desc.border
                     : property.first == "mips"   ? &desc.mips
                                                  : nullptr;
  if (number != nullptr && ParseNumber(property.second, *number)) return OkStatus();
  return Expected("page=N, border=N, mips=N or formats=F,...", word);
}

class Parser {
 public:
  Status ParseLine(std::span<const Word> words) {
    if (words[0] == Word(kTraceMagic.data(), kTraceMagic.size())) return ParseVersion(words);
    if (words[0] == "texture") return ParseTexture(words);
    return ParseStep(words);
  }

  Result<Trace> Finish() && {
    if (trace_.steps.empty()) return InvalidArgumentError("the trace has no frames");
    trace_.client_count = views_.size();
    return std::move(trace_);
  }

 private:
  Status ParseVersion(std::span<const Word> words) {
    if (has_version_ || !trace_.textures.empty())
      return InvalidArgumentError("the version must come first, and once");
    uint32_t version = 0;
    if (words.size() != 2 || !ParseNumber(words[1], version) || version != kTraceVersion)
      return Expected(absl::StrFormat("version %d", kTraceVersion), words.back());
    has_version_ = true;
    return OkStatus();
  }

  Status ParseTexture(std::span<const Word> words) {
    if (!has_version_) {
      return InvalidArgumentError(
          absl::StrFormat("a trace that declares textures starts with \"%s %d\"",
                          std::string(kTraceMagic), kTraceVersion));
    }
    if (words.size() < 3) return InvalidArgumentError("a texture needs a number and a size");
    uint32_t number = 0;
    if (!ParseNumber(words[1], number) || number != trace_.textures.size())
      return Expected(absl::StrFormat("texture number %d", trace_.textures.size()), words[1]);
    std::array<uint32_t, 2> size{};
    if (!ParseNumbers(words[2], 'x', size)) return Expected("a size such as 4096x2048", words[2]);
    TextureDesc desc{.width = size[0], .height = size[1], .layers = {{.format = Format::kBc7}}};
    for (const Word word : words.subspan(3)) RETURN_IF_ERROR(ParseProperty(word, desc));
    return AddTexture(std::move(desc));
  }

  Status AddTexture(TextureDesc desc) {
    ASSIGN_OR_RETURN(TextureLayout layout, TextureLayout::Create(std::move(desc)));
    trace_.textures.push_back(std::move(layout));
    return OkStatus();
  }

  Status ParseStep(std::span<const Word> words) {
    TraceStep step;
    if (!ParseNumber(words[0], step.frame)) return Expected("a frame number", words[0]);
    if (!trace_.steps.empty() && step.frame < trace_.steps.back().frame)
      return Expected(absl::StrFormat("frame %d or later", trace_.steps.back().frame), words[0]);
    uint32_t client = 0;
    if (words.size() < 2 || !ParseNumber(words[1], client))
      return Expected("a client number", words.size() < 2 ? "" : words[1]);
    step.client = clients_.try_emplace(client, clients_.size()).first->second;
    if (clients_.size() > kMaxClients)
      return InvalidArgumentError(absl::StrFormat("more than %d clients", kMaxClients));
    views_.resize(clients_.size());

    if (!has_version_ && trace_.textures.empty()) {
      // As large as can be, with a chain that ends before it would have a tail.
      RETURN_IF_ERROR(AddTexture({.width = kMaxTextureSize,
                                  .height = kMaxTextureSize,
                                  .mips = 15,
                                  .layers = {{.format = Format::kBc7}}}));
    }
    step.events.reserve(words.size() - 2);
    for (const Word word : words.subspan(2)) {
      ASSIGN_OR_RETURN(const TraceEvent event, ParseEvent(word));
      absl::flat_hash_set<PageKey>& view = views_[step.client];
      if (event.enters ? !view.insert(event.page).second : view.erase(event.page) == 0) {
        return InvalidArgumentError(absl::StrFormat("%s: the page is %s client %d's view", word,
                                                    event.enters ? "already in" : "not in",
                                                    client));
      }
      step.events.push_back(event);
    }
    trace_.steps.push_back(std::move(step));
    return OkStatus();
  }

  Result<TraceEvent> ParseEvent(Word word) const {
    std::array<uint32_t, 4> numbers{};
    const std::span<uint32_t> given =
        std::span(numbers).last(std::ranges::count(word, '/') == 3 ? 4 : 3);
    if ((word[0] != '+' && word[0] != '-') || !ParseNumbers(word.substr(1), '/', given))
      return Expected("+ or - and then MIP/X/Y or TEXTURE/MIP/X/Y", word);
    const auto [texture, mip, x, y] = numbers;
    if (texture >= trace_.textures.size()) {
      return InvalidArgumentError(
          absl::StrFormat("%s: texture %d has not been declared", word, texture));
    }
    const TextureLayout& layout = trace_.textures[texture];
    if (mip >= layout.mips() || x >= layout.level(mip).pages_x || y >= layout.level(mip).pages_y) {
      return InvalidArgumentError(
          absl::StrFormat("%s: texture %d has no such page", word, texture));
    }
    return TraceEvent{{texture, mip, x, y}, word[0] == '+'};
  }

  Trace trace_;
  bool has_version_ = false;
  absl::flat_hash_map<uint32_t, uint32_t> clients_;
  std::vector<absl::flat_hash_set<PageKey>> views_;
};

Result<std::string> ReadText(const std::string& path) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) return ErrnoError(path);
  std::string text;
  std::vector<char> chunk(1 << 16);
  for (int size = 0; (size = gzread(file.get(), chunk.data(), chunk.size())) > 0;)
    text.append(chunk.data(), size);
  int code = Z_OK;
  const char* path_and_cause = gzerror(file.get(), &code);
  if (code != Z_OK) return DataLossError(path_and_cause);
  return text;
}

}  // namespace

Result<Trace> ParseTrace(std::string_view text) {
  Parser parser;
  size_t number = 0;
  const std::string lines =
      absl::StrReplaceAll(absl::StripPrefix({text.data(), text.size()}, "\xef\xbb\xbf"),
                          {{"\r\n", "\n"}, {"\r", "\n"}});
  for (const Word line : absl::StrSplit(lines, '\n')) {
    ++number;
    const std::vector<Word> words =
        absl::StrSplit(line.substr(0, line.find('#')), absl::ByAnyChar(" \t"), absl::SkipEmpty());
    if (words.empty()) continue;
    if (const Status status = parser.ParseLine(words); !status.ok())
      return Annotate(status, absl::StrFormat("line %d", number));
  }
  return std::move(parser).Finish();
}

Result<Trace> ReadTrace(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  Result<Trace> trace = ParseTrace(text);
  if (!trace.ok()) return Annotate(trace.status(), path);
  return trace;
}

}  // namespace tessera
