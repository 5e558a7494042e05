#ifndef TESSERA_CLIENT_RUNTIME_CONNECTOR_H_
#define TESSERA_CLIENT_RUNTIME_CONNECTOR_H_

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "client/runtime/mailbox.h"
#include "client/runtime/wire/find_daemon.h"
#include "common/base/file_lanes.h"
#include "tessera/tessera.h"

namespace tessera {

// Finds a daemon, starts one if the options say so, and looks again after a loss. Since a search
// can wait for a frozen daemon, only the first is made on the caller's thread.
class Connector {
 public:
  using OnFound = std::function<Status(FoundDaemon&)>;

  // `gpus` has the client's, if it has one.
  Connector(const ClientOptions& options, std::vector<GpuIdentity> gpus,
            std::shared_ptr<Mailbox> mailbox, OnFound on_found);

  // Succeeds without a daemon if the options allow that.
  Status ConnectFirst();
  void OnLoss();
  // Starts the next search if it is due.
  void Run();
  std::optional<Clock::time_point> NextDeadline() const { return search_at_; }

 private:
  // A copy of it goes with each search, which may outlive the client.
  struct Target {
    Result<FoundDaemon> Find() const { return FindDaemon(address.dir, address.owner, gpus); }
    // `beside` another GPU's, in a subfolder. Gives the last line that it printed by the time that
    // it served or failed.
    Result<std::string> StartDaemon(bool beside) const;
    Result<FoundDaemon> StartAndFind(bool beside) const;

    DaemonAddress address;
    std::vector<GpuIdentity> gpus;
  };

  Status Adopt(Result<FoundDaemon>& daemon);
  void OnSearched(Result<FoundDaemon>& daemon);
  void SearchAfter(Clock::duration delay);

  const ClientOptions& options_;
  const Target target_;
  const std::shared_ptr<Mailbox> mailbox_;
  const OnFound on_found_;
  const FileLanes lanes_;

  Clock::time_point connected_at_;
  std::optional<Clock::time_point> search_at_;
  Clock::duration delay_{};
  Status last_error_;
  std::optional<bool> starts_daemon_;  // With the next search: whether beside another.
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_RUNTIME_CONNECTOR_H_
