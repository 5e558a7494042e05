#include "server/session/retired_atlases.h"

#include <algorithm>

namespace tessera {

bool RetiredAtlases::Update() {
  for (const AtlasId atlas : atlases_.TakeRetired()) {
    retired_.push_back(atlas);
    for (const ConnectedClient& client : clients_) {
      if (client.session && client.side->imports()[Raw(atlas)]) client.session->RetireAtlas(atlas);
    }
  }
  const auto destroy_if_released = [this](AtlasId atlas) {
    if (std::ranges::any_of(clients_, [atlas](const ConnectedClient& client) {
          return client.side->imports()[Raw(atlas)];
        }))
      return false;
    atlases_.Destroy(atlas);
    core_.AtlasDestroyed(atlas);
    return true;
  };
  return std::erase_if(retired_, destroy_if_released) > 0;
}

void RetiredAtlases::FindStuck() {
  std::bitset<kMaxAtlases> stuck;
  for (const ConnectedClient& client : clients_) {
    if (client.state > ClientState::kInSession) stuck |= client.side->imports();
  }
  const std::bitset<kMaxAtlases> changed = std::exchange(stuck_, stuck) ^ stuck;
  for (uint32_t id = 0; id < kMaxAtlases; ++id) {
    if (changed[id]) core_.SetAtlasStuck(AtlasId{id}, stuck[id]);
  }
}

}  // namespace tessera
