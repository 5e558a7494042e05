// What tessera-ctl serves over HTTP.
#include <httplib.h>

#include "tests/tools/ctl/scene.h"

namespace tessera::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// A tessera-ctl that serves, and the URL that it printed.
class Site {
 public:
  Site(const Scene& scene, const std::vector<std::string>& arguments)
      : program_(scene.CtlArguments(arguments)) {
    if (!Eventually([&] { return program_.out().ends_with('\n'); }))
      throw std::runtime_error(program_.err());
    url = program_.out().substr(0, program_.out().size() - 1);
    const size_t slash = url.find('/', std::strlen("http://"));
    origin = url.substr(0, slash);
    root = url.substr(slash);
  }

  httplib::Response Get(const std::string& path, const httplib::Headers& headers = {}) const {
    httplib::Client client(origin);
    client.set_read_timeout(kPatience);
    const httplib::Result result = client.Get(path, headers);
    return result ? *result : httplib::Response();
  }

  std::string url;
  std::string origin;
  std::string root;

 private:
  Program program_;
};

TEST(Web, AnswersOnlyWithItsTokenAndALoopbackHost) {
  const Scene scene;
  const Site site(scene, {"web"});
  EXPECT_THAT(site.url, testing::MatchesRegex("http://127\\.0\\.0\\.1:[0-9]+/[0-9a-f]{32}/"));
  EXPECT_THAT(site.Get(site.root + "api/status").body, HasSubstr("\"budget_bytes\":16777216"));
  EXPECT_EQ(site.Get(site.root, {{"Host", "localhost:1234"}}).status, 200);
  EXPECT_THAT(site.Get(site.root).get_header_value("Content-Security-Policy"),
              HasSubstr("default-src 'self'"));

  const Site other(scene, {"web"});
  for (const std::string& root : {std::string("/"), other.root, site.root.substr(0, 32) + "/"})
    EXPECT_EQ(site.Get(root + "api/status").status, 403) << root;
  for (const char* host : {"example.test", "localhost.example.test", "127.0.0.1.example.test:80"})
    EXPECT_EQ(site.Get(site.root + "api/status", {{"Host", host}}).status, 403) << host;
  EXPECT_EQ(httplib::Client(site.origin).Post(site.root + "api/status")->status, 405);
}

TEST(Web, RefusesBadQueriesAndAPortInUse) {
  const Scene scene;
  const Scene::Viewer viewer = scene.View("viewer");
  const Site site(scene, {"web"});
  const std::string map = site.root + "api/map?texture=0&height=8&u0=0&v0=0&v1=1";
  EXPECT_THAT(site.Get(map + "&width=8&u1=1").body, testing::StartsWith("\x89PNG"));
  EXPECT_EQ(site.Get(map + "&width=8&u1=1e-320").status, 200);
  for (const char* rest : {"&width=8", "&width=0&u1=1", "&width=99999&u1=1", "&width=8&u1=nan"})
    EXPECT_EQ(site.Get(map + rest).status, 400) << rest;
  EXPECT_EQ(site.Get(site.root + "api/explain?texture=9&u=0&v=0").status, 404);
  EXPECT_EQ(site.Get(site.root + "../index.html").status, 404);
  EXPECT_THAT(scene.Ctl({"web", "--port", site.origin.substr(site.origin.rfind(':') + 1)}).err,
              HasSubstr("Address already in use"));
}

TEST(Web, ABrowserShowsTheStateAndNamesAsText) {
  const Scene scene("16M", "<img src=x>.tsr");
  const Scene::Viewer viewer = scene.View("<script>alert(1)</script>");
  viewer.Show({0, 0, 0, 4, 4});
  const Site site(scene, {"web"});
  // The browser's sandbox does not start as root or in a container.
  const Outcome page =
      RunProgram({"chromium", "--headless", "--no-sandbox", "--disable-gpu",
                  "--disable-dev-shm-usage", "--disable-background-networking", "--no-proxy-server",
                  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                  "--user-data-dir=" + scene.dir / "browser", "--virtual-time-budget=3000",
                  "--dump-dom", site.url});
  EXPECT_THAT(page.out,
              AllOf(HasSubstr("&lt;script&gt;alert(1)&lt;/script&gt;</div>"),
                    HasSubstr(">&lt;img src=x&gt;.tsr</span>"),
                    HasSubstr("21 of 346 pages resident"), HasSubstr("Each cell is a slot"),
                    HasSubstr("Click a page in the map"), Not(HasSubstr("offline"))))
      << page.err;
}

TEST(Metrics, AScrapeFailsWhileNoDaemonRunsAndWorksAfterARestart) {
  Scene scene;
  const Site site(scene, {"metrics", "--port", "0"});
  EXPECT_THAT(site.url, testing::MatchesRegex("http://127\\.0\\.0\\.1:[0-9]+/metrics"));
  EXPECT_THAT(site.Get("/metrics").body, HasSubstr("\ntessera_resident_pages 0"));
  scene.daemon.Kill();
  EXPECT_EQ(site.Get("/metrics").status, 503);
  scene.daemon.Restart();
  EXPECT_EQ(site.Get("/metrics").status, 200);
}

}  // namespace
}  // namespace tessera::test
