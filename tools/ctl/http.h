#ifndef TESSERA_TOOLS_CTL_HTTP_H_
#define TESSERA_TOOLS_CTL_HTTP_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "common/base/status.h"

namespace tessera::ctl {

inline constexpr const char* kLoopback = "127.0.0.1";

using HttpQuery = std::multimap<std::string, std::string>;

struct HttpResponse {
  std::string content_type;
  std::string body;
};

struct HttpSite {
  std::string address = kLoopback;
  uint32_t port = 0;  // 0 takes a free one.
  // Gets "http://address:port".
  std::function<Status(const std::string& origin)> on_listening;
  // Runs on several threads at once.
  std::function<Result<HttpResponse>(const std::string& path, const HttpQuery& query)> get;
};

// Answers GET requests until the program ends. On a loopback address it refuses any Host but a
// loopback name, so that a web site cannot reach it by pointing a name of its own there. Responses
// may not be cached, framed or embedded, and load nothing from elsewhere.
Status ServeHttp(const HttpSite& site);

}  // namespace tessera::ctl

#endif  // TESSERA_TOOLS_CTL_HTTP_H_
