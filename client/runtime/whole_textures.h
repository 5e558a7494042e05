#ifndef TESSERA_CLIENT_RUNTIME_WHOLE_TEXTURES_H_
#define TESSERA_CLIENT_RUNTIME_WHOLE_TEXTURES_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "client/runtime/mailbox.h"
#include "client/runtime/whole_session.h"

namespace tessera {

// The application threads' half of whole textures. The thread that opens one makes and stages its
// texels if the daemon asks for them, and imports it. Thread-safe.
class WholeTextures {
 public:
  // Fills WholePlan::bytes().
  using WriteTexels = std::function<Status(std::span<std::byte>)>;

  // Without a backend, nothing is imported.
  WholeTextures(Backend* backend, WholeSession& session, std::shared_ptr<Mailbox> mailbox,
                std::function<bool()> is_connected)
      : backend_(backend),
        session_(session),
        mailbox_(std::move(mailbox)),
        is_connected_(std::move(is_connected)) {}

  Result<WholeTexture> Open(const WholeKey& key, const std::string& name, const WriteTexels& write,
                            Clock::time_point deadline);
  Result<WholeTexture> Find(uint64_t id) const;
  Status Close(uint64_t id);

 private:
  class Inbox;

  struct ImportedBlock {
    std::shared_ptr<const WholeSession::Block> memory;
    std::unique_ptr<Import> import;
    uint32_t textures = 0;
  };

  struct Imported {
    WholeTexture texture;
    std::unique_ptr<WholeImport> import;
    const WholeSession::Block* block = nullptr;
  };

  Result<WholeSession::Resident> Await(uint64_t id, Inbox& inbox, uint64_t bytes,
                                       const WriteTexels& write, Clock::time_point deadline);
  Status MakeImport(const WholePlan& plan, const WholeSession::Resident& resident, Imported& into);
  void ReleaseBlock(const WholeSession::Block* block);

  Backend* const backend_;
  WholeSession& session_;  // Only through the mailbox.
  const std::shared_ptr<Mailbox> mailbox_;
  const std::function<bool()> is_connected_;

  mutable std::mutex mutex_;
  std::map<const WholeSession::Block*, ImportedBlock> blocks_;  // Outlive their textures.
  std::map<uint64_t, Imported> open_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_RUNTIME_WHOLE_TEXTURES_H_
