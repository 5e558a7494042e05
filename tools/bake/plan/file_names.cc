#include "tools/bake/plan/file_names.h"

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <regex>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/format/page_file.h"

namespace tessera::bake {
namespace {

// How far a word can be trusted.
enum class Trust : uint8_t {
  kTerm,      // It has no other meaning, so it counts anywhere in a name.
  kEveryday,  // Only as the last word.
  kInitials,  // Only as the last word, and in capitals.
  kSkipped,   // It may follow the word that counts.
};

struct WordList {
  std::optional<Usage> usage;
  Trust trust;
  const char* words;  // With a space on both sides of each.
};

constexpr WordList kWords[] = {
    {Usage::kColor, Trust::kTerm,
     " color colour basecolor basecolour albedo diffuse emissive emission "},
    {Usage::kColor, Trust::kEveryday, " col alb diff "},
    {Usage::kColor, Trust::kInitials, " d bc b c e "},
    {Usage::kNormal, Trust::kTerm,
     " normal normals normalmap normalgl normaldx nrm nrml nml nmap ddn "},
    {Usage::kNormal, Trust::kEveryday, " n nm nor norm "},
    {Usage::kMask, Trust::kTerm,
     " roughness rgh metallic metalness metalic ao occlusion ambientocclusion occ height heightmap "
     "displacement disp bump glossiness smoothness opacity transparency cavity curvature thickness "
     "elevation anisotropy ior "},
    {Usage::kMask, Trust::kEveryday,
     " mask masks rough metal gloss spec specular alpha depth fuzz sheen coat clearcoat refl "
     "reflection translucency transmission dem dtm dsm "},
    {Usage::kMask, Trust::kInitials, " r m h s o "},
    {Usage::kData, Trust::kTerm, " orm ordp rma mrao rmao maskmap flowmap splatmap "},
    {Usage::kData, Trust::kEveryday, " data mra "},
    {Usage::kData, Trust::kInitials, " arm ord orh mr mro rmo dpr "},
    {std::nullopt, Trust::kSkipped,
     " k x bit bits u v lod var udim map tex texture gl dx ogl open opengl direct directx utility "
     "raw srgb rgb linear lin acescg strength level png jpg jpeg tif tiff tga exr "}};

// A term of at least so many letters also counts at the end of another word.
constexpr size_t kShortestJoinedTerm = 6;

bool IsAmong(const std::string& word, const char* words) {
  return absl::StrContains(words, " " + absl::AsciiStrToLower(word) + " ");
}

const WordList* ListOf(const std::string& word) {
  const WordList* list =
      std::ranges::find_if(kWords, [&](const WordList& each) { return IsAmong(word, each.words); });
  return list == std::end(kWords) ? nullptr : list;
}

bool Is(Trust trust, const std::string& word) {
  return ListOf(word) != nullptr && ListOf(word)->trust == trust;
}

bool IsInCapitals(const std::string& word) { return word == absl::AsciiStrToUpper(word); }

// Splits at punctuation, digits and camelCase humps, unless the parts are one known word, as in
// MaskMap. Bytes beyond ASCII count as letters.
std::vector<std::string> WordsOf(const std::string& name) {
  std::vector<std::string> parts;
  bool in_word = false;
  for (const char c : name) {
    const bool letter = absl::ascii_isalpha(c) || !absl::ascii_isascii(c);
    if (letter &&
        (!in_word || (absl::ascii_isupper(c) && absl::ascii_islower(parts.back().back()))))
      parts.emplace_back();
    if (letter) parts.back() += c;
    in_word = letter;
  }
  std::vector<std::string> words;
  for (const std::string& part : parts) {
    if (!words.empty() && part.size() > 2 && ListOf(words.back() + part) != nullptr) {
      words.back() += part;
    } else {
      words.push_back(part);
    }
  }
  return words;
}

// Poliigon's names end in the workflow that a map is for: Tiles_COL_VAR1_2K_METALNESS.
void DropWorkflow(std::vector<std::string>& words) {
  const size_t count = words.size();
  if (count < 3 || words[count - 2] != "K" ||
      (words.back() != "METALNESS" && words.back() != "SPECULAR"))
    return;
  const auto map = std::find_if_not(words.rbegin() + 1, words.rend(), [](const std::string& word) {
    return Is(Trust::kSkipped, word);
  });
  if (map != words.rend() && IsInCapitals(*map) && ListOf(*map) != nullptr) words.pop_back();
}

// What a word says where it is not the last, or ends a longer one.
std::optional<Usage> UsageOfTermIn(const std::string& word) {
  for (size_t start = 0; start == 0 || start + kShortestJoinedTerm <= word.size(); ++start) {
    if (Is(Trust::kTerm, word.substr(start))) return ListOf(word.substr(start))->usage;
  }
  return std::nullopt;
}

}  // namespace

NameHint HintFromName(const std::string& path) {
  std::vector<std::string> words = WordsOf(WithUdimText(std::filesystem::path(path).stem(), "_"));
  DropWorkflow(words);
  bool sized = false;
  for (; !words.empty() && Is(Trust::kSkipped, words.back()); words.pop_back())
    sized = sized || IsAmong(words.back(), " k ");
  if (words.empty()) return {};
  // Unreal's names start with T_, and nothing in them is by chance.
  const bool by_convention = words.size() > 2 && words[0] == "T";
  const std::string& last = words.back();

  NameHint hint;
  const WordList* list = ListOf(last);
  // robot_arm.png is an arm, and rock_arm_1k.png is not.
  if (list != nullptr && (list->trust != Trust::kInitials || IsInCapitals(last) || by_convention ||
                          (sized && last.size() > 2))) {
    hint = {list->usage, list->trust != Trust::kTerm && !by_convention};
    hint.means_opacity = IsAmong(last, " opacity transparency alpha mask ");
    hint.is_opacity_map = hint.means_opacity && !IsAmong(last, " mask ");
    const WordList* before = words.size() > 1 ? ListOf(words[words.size() - 2]) : nullptr;
    if (hint.usage == Usage::kMask && before != nullptr && before->trust != Trust::kInitials &&
        (before->usage == Usage::kColor || before->usage == Usage::kNormal))
      hint.usage_beside_alpha = before->usage;
    // A single letter may as well number the variants of a map, as in Rock_Normal_B.
    if (list->trust != Trust::kInitials || last.size() > 1 || words.size() < 2 ||
        !Is(Trust::kTerm, words[words.size() - 2]))
      return hint;
  }
  for (const auto& word : std::views::reverse(words)) {
    const std::optional<Usage> usage = UsageOfTermIn(word);
    // No pixels could tell color_chart.exr from a colour map, which would lose its range.
    if (usage == Usage::kColor && !by_convention) break;
    if (usage) return {usage, !by_convention};
  }
  return {};
}

std::vector<UdimName> UdimReadings(const std::string& path) {
  static const std::regex kTile(R"([._](?:(\d{4})|u(\d{1,2})_v(\d{1,3}))(?=[._]))");
  const std::string name = std::filesystem::path(path).filename();
  const size_t start = path.size() - name.size();
  std::vector<UdimName> readings;
  for (std::sregex_iterator match(name.begin(), name.end(), kTile), end; match != end; ++match) {
    const bool last = std::cmp_equal(match->position() + match->length(), name.rfind('.'));
    const auto add = [&](const char* token, int udim, bool plain) {
      if (std::cmp_less(udim, kFirstUdim) || std::cmp_greater(udim, kLastUdim)) return;
      using Place = UdimName::Place;
      readings.push_back(
          {std::string(path).replace(start + match->position() + 1, match->length() - 1, token),
           static_cast<uint32_t>(udim),
           !last   ? Place::kInside
           : plain ? Place::kLastAfterDot
                   : Place::kLast});
    };
    if ((*match)[1].matched) {
      add(kUdimToken, std::stoi((*match)[1]), name[match->position()] == '.');
      continue;
    }
    const int column = std::stoi((*match)[2]);
    const int row = std::stoi((*match)[3]);
    if (column < 10) add("<uvtile>", 1001 + column + 10 * row, true);
    if (column > 0 && column <= 10 && row > 0) add("<UVTILE>", 990 + column + 10 * row, true);
  }
  std::ranges::reverse(readings);
  return readings;
}

}  // namespace tessera::bake
