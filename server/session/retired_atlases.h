#ifndef TESSERA_SERVER_SESSION_RETIRED_ATLASES_H_
#define TESSERA_SERVER_SESSION_RETIRED_ATLASES_H_

#include <bitset>
#include <list>
#include <vector>

#include "server/session/connected_client.h"

namespace tessera {

// Asks importers to let go of the atlases that the core has retired, and destroys each once all
// have.
class RetiredAtlases {
 public:
  RetiredAtlases(Core& core, AtlasStore& atlases, const std::list<ConnectedClient>& clients)
      : core_(core), atlases_(atlases), clients_(clients) {}

  // Returns whether any was destroyed.
  bool Update();
  // Due when a session ends or a client goes: one without a session lets go of nothing.
  void FindStuck();

 private:
  Core& core_;
  AtlasStore& atlases_;
  const std::list<ConnectedClient>& clients_;
  std::vector<AtlasId> retired_;
  std::bitset<kMaxAtlases> stuck_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_SESSION_RETIRED_ATLASES_H_
