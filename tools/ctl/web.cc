#include "tools/ctl/web.h"

#include <sys/random.h>

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "tools/ctl/http.h"
#include "tools/ctl/json.h"
#include "tools/ctl/residency_map.h"

namespace tessera::ctl {
namespace {

// The parameter also keeps the server from compressing, which would cost more than it saves here.
constexpr const char* kJson = "application/json; charset=utf-8";
constexpr int kListedTextures = 100;

const std::map<std::string, const char*>& WebFiles() {
  static const std::map<std::string, const char*> kFiles = {
#include "web_files.inc"
  };
  return kFiles;
}

Result<HttpResponse> File(const std::string& name) {
  const auto found = WebFiles().find(name);
  if (found == WebFiles().end()) return NotFoundError("there is no such page");
  const char* type = name.ends_with(".js") ? "javascript" : name.ends_with(".css") ? "css" : "html";
  return HttpResponse{absl::StrFormat("text/%s; charset=utf-8", type), found->second};
}

template <typename Message>
Result<HttpResponse> AsJson(const Result<Message>& message) {
  RETURN_IF_ERROR(message.status());
  return HttpResponse{kJson, ToJson(*message)};
}

std::string Text(const HttpQuery& query, const std::string& name) {
  const auto found = query.find(name);
  return found == query.end() ? "" : found->second;
}

template <typename Number>
Status Read(const HttpQuery& query, const std::string& name, Number& number) {
  if constexpr (std::is_integral_v<Number>) {
    if (absl::SimpleAtoi(Text(query, name), &number)) return OkStatus();
  } else {
    if (absl::SimpleAtod(Text(query, name), &number)) return OkStatus();
  }
  return InvalidArgumentError(name + " must be a number");
}

HttpResponse Legend() {
  const auto format = [](std::string* out, const Swatch& swatch) {
    absl::StrAppendFormat(out, R"({"color":"#%02x%02x%02x","label":%s})", swatch.color[0],
                          swatch.color[1], swatch.color[2], JsonString(swatch.meaning));
  };
  return {kJson, "[" + absl::StrJoin(MapLegend(), ",", format) + "]"};
}

// Of those whose names have the filter in them, the ones with the most resident pages.
Result<v1::TextureList> Textures(const InspectorClient& daemon, const std::string& filter) {
  ASSIGN_OR_RETURN(v1::TextureList all, daemon.ListTextures());
  std::sort(all.mutable_textures()->pointer_begin(), all.mutable_textures()->pointer_end(),
            [](const v1::TextureStatus* a, const v1::TextureStatus* b) {
              return std::pair(a->resident_pages(), b->id()) >
                     std::pair(b->resident_pages(), a->id());
            });
  v1::TextureList listed;
  for (const v1::TextureStatus& texture : all.textures()) {
    if (listed.textures_size() < kListedTextures && absl::StrContains(texture.name(), filter))
      *listed.add_textures() = texture;
  }
  return listed;
}

Result<HttpResponse> Map(const InspectorClient& daemon, const HttpQuery& query) {
  uint32_t texture = 0;
  MapView view;
  for (const Status& status :
       {Read(query, "texture", texture), Read(query, "width", view.width),
        Read(query, "height", view.height), Read(query, "u0", view.u0), Read(query, "v0", view.v0),
        Read(query, "u1", view.u1), Read(query, "v1", view.v1)})
    RETURN_IF_ERROR(status);
  if (!Text(query, "mip").empty()) RETURN_IF_ERROR(Read(query, "mip", view.only_mip.emplace()));
  ASSIGN_OR_RETURN(const v1::PageList pages, daemon.ListPages(texture));
  ASSIGN_OR_RETURN(std::string png, DrawMap(pages, view));
  return HttpResponse{"image/png", std::move(png)};
}

Result<HttpResponse> Explain(const InspectorClient& daemon, const HttpQuery& query) {
  uint32_t texture = 0;
  double u = 0;
  double v = 0;
  for (const Status& status :
       {Read(query, "texture", texture), Read(query, "u", u), Read(query, "v", v)})
    RETURN_IF_ERROR(status);
  return AsJson(daemon.Explain(texture, u, v));
}

// Connects anew for each request, and so outlasts restarts of the daemon.
Result<HttpResponse> Get(const DaemonAddress& address, const std::string& name,
                         const HttpQuery& query) {
  if (name == "api/legend") return Legend();
  if (!name.starts_with("api/")) return File(name.empty() ? "index.html" : name);
  ASSIGN_OR_RETURN(const InspectorClient daemon, InspectorClient::Connect(address));
  if (name == "api/status") return AsJson(daemon.GetStatus());
  if (name == "api/slots") return AsJson(daemon.ListSlots(0));
  if (name == "api/textures") return AsJson(Textures(daemon, Text(query, "filter")));
  if (name == "api/map") return Map(daemon, query);
  if (name == "api/explain") return Explain(daemon, query);
  return NotFoundError("there is no such query");
}

// Takes the same time wherever the first difference is.
bool StartsWithSecret(const std::string& text, const std::string& secret) {
  if (text.size() < secret.size()) return false;
  int differences = 0;
  for (size_t i = 0; i < secret.size(); ++i) differences |= text[i] ^ secret[i];
  return differences == 0;
}

}  // namespace

Status ServeWeb(const DaemonAddress& daemon, uint32_t port,
                const std::function<Status(const std::string& url)>& announce) {
  std::string token(16, 0);
  if (getentropy(token.data(), token.size()) != 0) return ErrnoError("cannot make a token");
  const std::string root = "/" + absl::BytesToHexString(token) + "/";
  return ServeHttp(
      {.port = port,
       .on_listening = [&](const std::string& origin) { return announce(origin + root); },
       .get = [&](const std::string& path, const HttpQuery& query) -> Result<HttpResponse> {
         if (!StartsWithSecret(path, root))
           return PermissionDeniedError("open the whole URL that tessera-ctl web printed");
         return Get(daemon, path.substr(root.size()), query);
       }});
}

}  // namespace tessera::ctl
