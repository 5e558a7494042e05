#ifndef TESSERA_SERVER_FILL_WHOLE_UPLOADS_H_
#define TESSERA_SERVER_FILL_WHOLE_UPLOADS_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/fill/staging.h"
#include "server/gpu/uploader.h"
#include "server/gpu/whole_store.h"
#include "tessera/v1/residency.pb.h"

namespace tessera {

// Gets each whole texture's texels from one of the clients that wait for it, in parts through
// staging, and commits it once the last copy has passed. Every supplier has a staging area to
// itself. So one that falls silent can be passed over at any moment, and do no harm when it wakes.
class WholeUploads {
 public:
  struct Staging {
    uint64_t number = 0;
    std::shared_ptr<StagingArea> area;
  };

  // A client's side of it. `handle` is its own number for a texture.
  class Client {
   public:
    virtual ~Client() = default;
    virtual std::string Describe() const = 0;
    virtual v1::WholeNotice& Tell(uint64_t handle) = 0;
    // The texture is resident, or the client cannot have it. It has left the upload by then.
    virtual void Finish(uint64_t handle, const Status& status) = 0;

    Staging small_staging;  // Kept from one small texture for the next.
  };

  struct Services {
    Core& core;
    WholeStore& store;
    Uploader& uploader;
    std::function<Result<std::shared_ptr<StagingArea>>(uint32_t bytes)> make_staging;
    Time lease;
  };

  explicit WholeUploads(Services services) : services_(std::move(services)) {}

  WholeStore& store() const { return services_.store; }

  // For a texture that the client holds, and that is not resident.
  void Join(WholeId texture, Client& client, uint64_t handle);
  void Leave(WholeId texture, const Client& client, uint64_t handle);
  // Passes over a step that comes too late.
  void OnStep(WholeId texture, const Client& client, const v1::SupplyWhole& step);
  // Null if the client is not to write there any more.
  const StagingArea* StagingOf(const Client& client, uint64_t number) const;

  // Due after the core has scheduled. Lowers `next` to when to be called again. An error means that
  // the device is lost.
  Status Pump(Time& next);

 private:
  enum class Role : uint8_t { kWaiting, kAsked, kPreparing, kPrepared, kSupplying };

  struct Opener {
    Client* client;
    uint64_t handle;
    Role role = Role::kWaiting;
    Time heard_at = Time::min();  // Or when it was last asked for something.
    std::string told;             // What it waits for.
  };

  struct Part {
    StagingRange range;
    std::vector<WholeRows> rows;
  };

  struct Transfer {
    Opener* supplier;
    Staging staging;
    uint64_t next_byte = 0;
    std::deque<Part> ordered;
    RowHasher hasher;
  };

  struct Upload {
    std::list<Opener> openers;
    std::optional<Transfer> transfer;
    std::shared_ptr<const Owned<VkImage>> image;
    uint64_t copied_at = 0;  // On the uploader's timeline.
    bool complete = false;   // All of it has been submitted.
  };

  Time now() const { return services_.core.now(); }
  const Wholes::Texture& TextureOf(WholeId id) const {
    return services_.core.wholes().textures().at(id);
  }
  static std::list<Opener>::iterator Find(Upload& upload, const Client& client, uint64_t handle);
  void Dismiss(Upload& upload, Opener& opener, const Status& status);
  void Advance(WholeId id, Upload& upload, Time& next);
  void AskAnother(Upload& upload, Time& next);
  Status StartTransfer(WholeId id, Upload& upload, Opener& supplier, Time& next);
  void OrderParts(const WholePlan& plan, Transfer& transfer);
  Status Copy(const WholeKey& key, Upload& upload);
  static void SayWhy(Upload& upload, const Opener* awaited);

  const Services services_;
  std::map<WholeId, Upload> uploads_;
  std::deque<std::pair<uint64_t, StagingRange>> being_copied_;  // Until those timeline values.
  uint64_t last_staging_ = 0;
  bool changed_core_ = false;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_FILL_WHOLE_UPLOADS_H_
