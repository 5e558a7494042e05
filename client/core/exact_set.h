#ifndef TESSERA_CLIENT_CORE_EXACT_SET_H_
#define TESSERA_CLIENT_CORE_EXACT_SET_H_

#include <functional>
#include <optional>

#include "client/core/context.h"
#include "client/core/sorted_pages.h"
#include "client/core/tiles.h"

namespace tessera {

// The set of RequireExact(). It holds until the next one, whatever else is opened or rendered, and
// through a new session or a rebake. It loses only the pages of textures that close.
class ExactSet {
 public:
  // `on_change` hears of each page that enters or leaves the set that holds.
  ExactSet(CoreContext& context, const Tiles& tiles, std::function<void(ShaderPage)> on_change)
      : context_(context), tiles_(tiles), on_change_(std::move(on_change)) {}

  bool Contains(ShaderPage page) const { return held_.Contains(page); }
  const SortedPages& pages() const { return held_; }
  bool waits() const { return call_.has_value(); }

  void Require(CallId call, std::vector<ShaderPage> pages);
  // Its caller waits no longer.
  void GiveUp(CallId call);
  void OnReply(const ExactReply& reply);
  void OnOpened(TextureIndex tile);
  void Forget(TextureIndex tile);
  void EndSession();
  // Sends what the daemon lacks, as soon as it has the textures.
  void Send();

 private:
  struct Call {
    CallId id{};
    SortedPages pages;
    uint64_t sent_as = 0;  // 0 while the daemon does not have it as it is now.
    bool has_been_sent = false;
  };

  void Hold(SortedPages pages);
  void Finish(const Status& status);

  CoreContext& context_;
  const Tiles& tiles_;
  const std::function<void(ShaderPage)> on_change_;
  std::optional<Call> call_;
  SortedPages held_;
  bool held_is_unsent_ = false;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_CORE_EXACT_SET_H_
