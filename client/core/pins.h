#ifndef TESSERA_CLIENT_CORE_PINS_H_
#define TESSERA_CLIENT_CORE_PINS_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "client/core/context.h"
#include "client/core/tiles.h"
#include "common/base/hash_map.h"

namespace tessera {

// The pages that the application has pinned. A page counts as pinned from the call on, until it is
// unpinned or every pin that names it has been refused. The pages of one call are of one tile.
class Pins {
 public:
  // `on_change` hears of each page that becomes pinned or ceases to be.
  Pins(CoreContext& context, const Tiles& tiles, std::function<void(ShaderPage)> on_change)
      : context_(context), tiles_(tiles), on_change_(std::move(on_change)) {}

  bool Contains(ShaderPage page) const;
  void AppendTo(std::vector<ShaderPage>& pages) const;

  void Pin(std::span<const ShaderPage> pages);
  void Unpin(std::span<const ShaderPage> pages);
  // Asks again for the pins of a tile that has a new handle.
  void Restate(TextureIndex tile);
  void Forget(TextureIndex tile) { by_tile_.erase(tile); }
  void EndSession() { unanswered_.clear(); }

  // The daemon's answers, to the oldest command that has none.
  void OnAccepted();
  void OnRefused();
  void RepeatRefused();

 private:
  // Commands are counted, so that an answer touches only the pages that still depend on it.
  struct Pinned {
    uint64_t first_command = 0;
    uint64_t last_command = 0;
    bool accepted = false;
  };
  using Pages = HashMap<ShaderPage, Pinned>;
  struct Command {
    uint64_t number;
    std::vector<ShaderPage> pages;
  };

  void Send(std::span<const ShaderPage> pages);
  std::vector<ShaderPage> TakeDependents();
  Pinned* Find(ShaderPage page);
  void Remove(ShaderPage page);

  CoreContext& context_;
  const Tiles& tiles_;
  const std::function<void(ShaderPage)> on_change_;
  HashMap<TextureIndex, Pages> by_tile_;
  std::deque<Command> unanswered_;
  uint64_t last_command_ = 0;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_CORE_PINS_H_
