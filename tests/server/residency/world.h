#ifndef TESSERA_TESTS_SERVER_RESIDENCY_WORLD_H_
#define TESSERA_TESTS_SERVER_RESIDENCY_WORLD_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "server/residency/core.h"

namespace tessera::test {

// Everything around the core, played by the book and in any order: sources, GPU memory, clients'
// page tables and their frames. It fails the test whenever a frame could see a wrong texel, or the
// budget is passed.
class World final : public AtlasBackend {
 public:
  static constexpr uint64_t kSlotBytes = 18496;

  explicit World(uint64_t budget);

  Core& core() { return core_; }
  void Advance(Time time) { core_.SetTime(now_ += time); }

  // Textures whose `content` is the same have identical pages.
  uint32_t AddTexture(const std::vector<Format>& formats = {Format::kBc7}, uint32_t mips = 1,
                      bool shareable = true, uint32_t size = 16384);
  std::function<uint64_t(PageKey)> content_of = [](PageKey page) { return page.bits(); };
  // Clients use the daemon's texture numbers as their handles.
  ClientId AddClient(const std::vector<uint32_t>& textures);
  void RemoveClient(ClientId client);
  void Invalidate(PageKey page);
  Status SetBudget(uint64_t budget);

  // The single steps. Each returns whether there was anything to do.
  bool Schedule();
  bool Read(size_t which = 0, bool succeeds = true);
  bool Upload();
  bool Deliver(ClientId client);
  bool RetireFrames(ClientId client);
  bool DestroyAtlases();

  // Runs them all until nothing more happens, without the time passing.
  void Settle();
  // The same, at 60 frames a second.
  void RunFor(Time time);

  bool Maps(ClientId client, PageKey page) const {
    return clients_.at(client).table.contains(page);
  }
  bool MapsNewest(ClientId client, PageKey page) const;
  size_t CountMapped(ClientId client, const std::vector<PageKey>& pages) const;
  std::vector<ExactAnswer>& answers(ClientId client) { return clients_.at(client).answers; }
  size_t reads_pending() const { return reads_.size(); }
  uint64_t reads() const { return read_count_; }
  uint64_t device_bytes = UINT64_MAX;
  uint64_t granule_bytes = 1;  // An atlas takes a whole number of them.

  uint64_t Measure(const AtlasPlan& plan) override {
    const uint64_t bytes = uint64_t{plan.slots()} * plan.shape.bytes();
    return (bytes + granule_bytes - 1) / granule_bytes * granule_bytes;
  }
  bool Create(AtlasId atlas, const AtlasPlan& plan) override;
  void Retire(AtlasId atlas) override;

 private:
  struct Client {
    std::map<PageKey, std::vector<Placement>> table;
    std::vector<Placement> seen_by_old_frames;
    uint64_t last_batch = 0;
    std::vector<ExactAnswer> answers;
  };
  struct Copy {
    Fill fill;
    std::vector<std::pair<SlotId, ContentHash>> writes;
  };

  ContentHash HashOf(PageKey page, uint32_t layer, uint32_t version) const;
  void NoteLimit();
  void Unsee(const std::vector<Placement>& layers);

  Core core_;
  Time now_{};
  uint64_t allocated_ = 0;
  uint64_t limit_ = 0;  // The budget, or the one before a cut that is under way.
  std::map<AtlasId, uint64_t> atlas_bytes_;
  std::vector<AtlasId> retired_;
  std::map<SlotId, ContentHash> memory_;
  std::map<SlotId, int> seers_;  // Entries and old frames that name the slot.
  std::map<PageKey, uint32_t> versions_;
  std::map<ClientId, Client> clients_;
  std::vector<std::pair<Fill, uint32_t>> reads_;  // With the version that the source saw.
  std::deque<Copy> copies_;
  uint64_t read_count_ = 0;
};

// Row by row, 64 to a row.
std::vector<PageKey> Pages(uint32_t texture, uint32_t first, uint32_t count, uint32_t mip = 0);

void Want(World& world, ClientId client, const std::vector<PageKey>& pages);
void Drop(World& world, ClientId client, const std::vector<PageKey>& pages);

}  // namespace tessera::test

#endif  // TESSERA_TESTS_SERVER_RESIDENCY_WORLD_H_
