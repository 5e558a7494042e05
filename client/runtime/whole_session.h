#ifndef TESSERA_CLIENT_RUNTIME_WHOLE_SESSION_H_
#define TESSERA_CLIENT_RUNTIME_WHOLE_SESSION_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <variant>
#include <vector>

#include "client/runtime/wire/connection.h"
#include "common/ipc/shared_memory.h"

namespace tessera {

// The session thread's half of whole textures: it speaks to the daemon for the threads that open
// them, and fetches the descriptors that those need. A lost session loses nothing. An unfinished
// opening starts again in the next; an open texture keeps its old session's side socket, and so its
// place, until the same daemon has taken it up again.
class WholeSession {
 public:
  // A block of the daemon's memory. `fd` is to be duplicated.
  struct Block {
    PrivateFd fd;
    uint64_t bytes = 0;
    uint32_t type_index = 0;
  };

  // What the opening thread is to do or know. Answers name the session.
  struct Prepare {
    uint64_t session = 0;
  };
  struct Stage {
    uint64_t session = 0;
    WholePart part;
    std::shared_ptr<const SharedMemory> staging;
  };
  struct Resident {
    WholePlace place;
    std::shared_ptr<const Block> block;  // The same for all that are open in it. Null if unwanted.
  };
  using Event = std::variant<WholeWait, Status, Prepare, Stage, Resident>;
  // Hears nothing after a Status or a Resident.
  using Listener = std::function<void(Event)>;

  explicit WholeSession(bool imports) : imports_(imports) {}

  void Open(uint64_t id, WholeToOpen whole, Listener listener);
  // `step` is from field::supply_whole.
  void Supply(uint64_t id, uint64_t session, uint32_t step, uint64_t value);
  // Also due for one that was refused. Its import must have been freed.
  void Close(uint64_t id);

  void StartSession(Connection& connection, uint64_t epoch);
  void EndSession();
  void OnNotice(const WholeNotice& notice);

 private:
  // By these, a daemon and its successors know that this process still has imports.
  struct Tether {
    std::shared_ptr<const PrivateFd> side_socket;
    PrivateFd badge;
  };

  struct Entry {
    WholeToOpen whole;
    Listener listener;
    uint64_t session = 0;  // In which it was last opened.

    uint64_t staging_number = 0;
    std::shared_ptr<const SharedMemory> staging;
    std::vector<WholePart> parts;  // That wait for that mapping.

    // Once it is resident:
    uint64_t epoch = 0;
    std::shared_ptr<const Tether> tether;
    std::shared_ptr<const Block> block;
  };

  Entry* Find(uint64_t id);
  void Announce(uint64_t id, Entry& entry);
  void OnPart(uint64_t id, Entry& entry, const WholePart& part);
  void OnStaging(Entry& entry, SidePacket grant);
  void OnResident(uint64_t id, Entry& entry, const WholePlace& place);
  void OnBlock(Entry& entry, const WholePlace& place, SidePacket grant);
  void Deliver(Entry& entry, const WholePlace& place, std::shared_ptr<const Block> block);
  static void Finish(Entry& entry, Event event);
  std::shared_ptr<const Tether> TetherOfSession();

  const bool imports_;
  std::map<uint64_t, Entry> entries_;

  Connection* connection_ = nullptr;
  uint64_t session_ = 0;
  uint64_t epoch_ = 0;
  std::shared_ptr<Tether> tether_;
  std::map<uint64_t, std::weak_ptr<const Block>> blocks_;  // Of this epoch.
  // The daemon uses a small staging area again.
  std::pair<uint64_t, std::shared_ptr<const SharedMemory>> small_staging_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_RUNTIME_WHOLE_SESSION_H_
