// A client process for tests to stop and kill.
//
//   contender flood DIR PAGES   floods the pool.
//   contender want DIR FILE     opens FILE, prints "opened", and at SIGUSR1 requests 64 pages.
//   contender open DIR FOLDER   becomes an ordinary user with 1,024 descriptors and prints
//                               "connected". At SIGUSR1 it opens each file in FOLDER, prints
//                               "opened", loads a page of each and prints its number of sessions.
#include <grp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <iostream>

#include "tests/contention/tenant.h"
#include "tests/support/must.h"

namespace tessera::test {
namespace {

sigset_t GoSignal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  return signals;
}

void SayAndWait(const char* words) {
  std::cout << words << '\n' << std::flush;
  const sigset_t signals = GoSignal();
  int signal = 0;
  sigwait(&signals, &signal);
}

// Root is exempt from the limit on descriptors in flight.
bool BecomeOrdinary() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = 1024;
  return setrlimit(RLIMIT_NOFILE, &files) == 0 &&
         (geteuid() != 0 || (setgroups(0, nullptr) == 0 && setgid(kOrdinaryUser) == 0 &&
                             setuid(kOrdinaryUser) == 0 && prctl(PR_SET_PDEATHSIG, SIGTERM) == 0));
}

int OpenFolder(const std::string& dir, const std::string& folder) {
  const uid_t owner = geteuid();
  if (!BecomeOrdinary()) return 1;
  Tenant tenant({dir, owner}, "opener");
  if (!tenant->Sync(kPatience).ok()) return 1;
  SayAndWait("connected");
  std::vector<Page> pages;
  for (const auto& file : std::filesystem::directory_iterator(folder))
    pages.push_back({Must(tenant->OpenTexture(file.path()))});
  std::cout << "opened\n" << std::flush;
  const Status loaded = tenant->RequireExact(pages, kPatience);
  std::cout << "sessions " << tenant->stats().sessions << '\n';
  std::cerr << tenant.errors() << loaded.message();
  return loaded.ok() ? 0 : 1;
}

int Run(const std::string& role, const std::string& dir, const std::string& argument) {
  const sigset_t signals = GoSignal();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  if (role == "open") return OpenFolder(dir, argument);
  if (role == "flood") {
    const Flood flood({dir}, std::stoi(argument));
    SayAndWait("flooding");
    return 0;
  }
  Tenant tenant({dir}, "wanter");
  const Texture texture = Must(tenant->OpenTexture(argument));
  if (!tenant->Sync(kPatience).ok()) return 1;
  SayAndWait("opened");
  if (!tenant->Request(FirstPages(texture, 64)).ok()) return 1;
  SayAndWait("requested");
  return 0;
}

}  // namespace
}  // namespace tessera::test

int main(int argc, char** argv) try {
  return argc == 4 ? tessera::test::Run(argv[1], argv[2], argv[3]) : 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
