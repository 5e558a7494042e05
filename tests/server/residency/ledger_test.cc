// The commit contract.
#include "server/residency/ledger.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "server/residency/lru_policy.h"

namespace tessera {
namespace {

constexpr uint32_t kSlots = 12;

class CommitContract : public testing::Test {
 protected:
  CommitContract() {
    const TextureLayout layout = *TextureLayout::Create(
        {.width = 4096, .height = 4096, .mips = 5, .layers = {{Format::kBc7}}});
    pool_.AddAtlas(AtlasId{0}, {layout.ShapeOf(0, 0), 1, kSlots}, 0);
    texture_ = ledger_.AddTexture(layout, false);
  }

  PageKey Key(uint32_t mip, uint32_t x, uint32_t y) const { return {texture_, mip, x, y}; }
  RequestNumber Request(PageKey page) { return ledger_.Request(ledger_.FindOrAdd(page)); }

  static Placement At(uint32_t slot, uint32_t generation) {
    return {SlotId{slot}, Generation{generation}, {slot, generation}};
  }
  void RaiseTo(uint32_t slot, uint32_t generation) {
    while (pool_[SlotId{slot}].generation < Generation{generation}) pool_.Recycle(SlotId{slot});
  }

  Outcome Queue(PageKey page, RequestNumber request, Placement place) {
    return ledger_.QueueUpload(page, request, {&place, 1});
  }
  Outcome Complete(PageKey page, RequestNumber request, bool succeeded = true) {
    return ledger_.Complete(page, request, succeeded, [](uint32_t /*page*/) {});
  }

  // The region's mip 3 at slot 2, generation 4, by request 7.
  Mapping MapAncestor() {
    RaiseTo(2, 4);
    while (Request(ancestor_) != RequestNumber{7}) {
    }
    EXPECT_EQ(Queue(ancestor_, RequestNumber{7}, At(2, 4)), Outcome::kUploadQueued);
    EXPECT_EQ(Complete(ancestor_, RequestNumber{7}), Outcome::kCommitted);
    return {ancestor_, RequestNumber{7}, {At(2, 4)}};
  }

  LruPolicy policy_;
  SlotPool pool_{policy_};
  Ledger ledger_{pool_};
  uint32_t texture_ = 0;
  const PageKey region_ = Key(0, 9, 9);
  const PageKey finer_ = Key(2, 2, 2);
  const PageKey ancestor_ = Key(3, 1, 1);
};

TEST_F(CommitContract, AMappingChangesAtTheCommitAndARecycledSlotNeverCommits) {
  const Mapping coarse = MapAncestor();
  EXPECT_EQ(ledger_.Lookup(region_), coarse);

  RaiseTo(5, 3);
  ASSERT_EQ(Request(finer_), RequestNumber{8});
  EXPECT_EQ(Queue(finer_, RequestNumber{8}, At(5, 3)), Outcome::kUploadQueued);
  EXPECT_EQ(ledger_.Lookup(region_), coarse);
  EXPECT_EQ(Complete(finer_, RequestNumber{8}), Outcome::kCommitted);
  const Mapping fine{finer_, RequestNumber{8}, {At(5, 3)}};
  EXPECT_EQ(ledger_.Lookup(region_), fine);

  const PageKey other = Key(2, 7, 7);
  RaiseTo(7, 11);
  ASSERT_EQ(Request(other), RequestNumber{9});
  EXPECT_EQ(Queue(other, RequestNumber{9}, At(7, 11)), Outcome::kUploadQueued);
  RaiseTo(7, 12);
  EXPECT_EQ(Complete(other, RequestNumber{9}), Outcome::kReusedPhysicalPage);
  EXPECT_EQ(ledger_.Lookup(other), std::nullopt);
  EXPECT_EQ(ledger_.Lookup(region_), fine);
  EXPECT_EQ(ledger_.counters().outcomes, (std::array<uint64_t, 8>{3, 2, 0, 0, 0, 0, 0, 1}));
}

TEST_F(CommitContract, AReclaimedSlotIsNotRewrittenUntilItsUploadIsOver) {
  const RequestNumber first = Request(finer_);
  ASSERT_EQ(Queue(finer_, first, At(1, 0)), Outcome::kUploadQueued);
  RaiseTo(1, 1);
  const RequestNumber second = Request(ancestor_);
  EXPECT_EQ(Queue(ancestor_, second, At(1, 1)), Outcome::kInvalidPhysicalPage);
  EXPECT_EQ(Complete(finer_, first), Outcome::kReusedPhysicalPage);
  EXPECT_EQ(Queue(ancestor_, second, At(1, 1)), Outcome::kUploadQueued);
}

TEST_F(CommitContract, AFailedUploadLeavesTheAncestorAndFreesItsSlot) {
  const Mapping coarse = MapAncestor();
  const RequestNumber request = Request(finer_);
  ASSERT_EQ(Queue(finer_, request, At(5, 0)), Outcome::kUploadQueued);
  EXPECT_EQ(Complete(finer_, request, false), Outcome::kUploadFailed);
  EXPECT_EQ(ledger_.Lookup(region_), coarse);
  EXPECT_EQ(pool_.shape(ShapeId{0}).free, kSlots - 1);
}

TEST_F(CommitContract, OnlyTheNewestRequestCommitsWhicheverCompletesFirst) {
  for (const uint32_t older_first : {0, 1}) {
    const PageKey page = Key(0, older_first, 0);
    const RequestNumber older = Request(page);
    ASSERT_EQ(Queue(page, older, At(older_first * 2, 0)), Outcome::kUploadQueued);
    const RequestNumber newer = Request(page);
    ASSERT_EQ(Queue(page, newer, At(older_first * 2 + 1, 0)), Outcome::kUploadQueued);
    if (older_first == 1) {
      EXPECT_EQ(Complete(page, older), Outcome::kStaleRequest);
    }
    EXPECT_EQ(Complete(page, newer), Outcome::kCommitted);
    if (older_first == 0) {
      EXPECT_EQ(Complete(page, older), Outcome::kStaleRequest);
    }
    EXPECT_EQ(ledger_.Lookup(page), (Mapping{page, newer, {At(older_first * 2 + 1, 0)}}));
  }
}

TEST_F(CommitContract, ARepeatedRequestNumberIsStaleBeforeAndAfterItsCommit) {
  const RequestNumber request = Request(finer_);
  ASSERT_EQ(Queue(finer_, request, At(0, 0)), Outcome::kUploadQueued);
  EXPECT_EQ(Queue(finer_, request, At(1, 0)), Outcome::kStaleRequest);
  ASSERT_EQ(Complete(finer_, request), Outcome::kCommitted);
  EXPECT_EQ(Queue(finer_, request, At(1, 0)), Outcome::kStaleRequest);
  EXPECT_EQ(Complete(finer_, request), Outcome::kMissingUpload);
  EXPECT_EQ(ledger_.Lookup(finer_)->layers[0], At(0, 0));
}

TEST_F(CommitContract, WhatMakesNoSenseHasItsNameAndChangesNothing) {
  const Mapping coarse = MapAncestor();
  const RequestNumber request = Request(finer_);
  EXPECT_EQ(Complete(finer_, request), Outcome::kMissingUpload);
  for (const PageKey invalid : {Key(2, 8, 0), Key(5, 0, 0), finer_.In(99)}) {
    EXPECT_EQ(Queue(invalid, request, At(5, 0)), Outcome::kInvalidPage);
    EXPECT_EQ(Complete(invalid, request), Outcome::kInvalidPage);
  }
  // A wrong generation, no such slot, and a slot that a page is in.
  for (const Placement& place : {At(5, 1), At(kSlots, 0), At(2, 4)})
    EXPECT_EQ(Queue(finer_, request, place), Outcome::kInvalidPhysicalPage);
  EXPECT_EQ(ledger_.Lookup(region_), coarse);
}

TEST_F(CommitContract, ACoarserPageThatArrivesLateDoesNotHideAFinerOne) {
  for (const uint32_t fine_first : {0, 1}) {
    const std::array<PageKey, 2> pages = {Key(3, fine_first, 0), Key(2, fine_first * 2, 0)};
    const std::array<RequestNumber, 2> requests = {Request(pages[0]), Request(pages[1])};
    for (const uint32_t i : {0, 1})
      ASSERT_EQ(Queue(pages[i], requests[i], At(fine_first * 2 + i, 0)), Outcome::kUploadQueued);
    for (const uint32_t i : {fine_first, 1 - fine_first})
      EXPECT_EQ(Complete(pages[i], requests[i]), Outcome::kCommitted);
    EXPECT_EQ(ledger_.Lookup(Key(0, fine_first * 8, 0))->page, pages[1]);
  }
}

// The contract with nothing but maps.
struct Model {
  struct Upload {
    PageKey page;
    Placement place;
  };

  bool Mapped(SlotId slot) const {
    return std::ranges::any_of(
        mappings, [&](const auto& mapping) { return mapping.second.layers[0].slot == slot; });
  }

  Outcome Queue(PageKey page, RequestNumber request, Placement place) {
    if (newest[page] != request || queued[request]) return Outcome::kStaleRequest;
    const bool in_flight = std::ranges::any_of(
        uploads, [&](const auto& upload) { return upload.second.place.slot == place.slot; });
    if (generations[place.slot] != Raw(place.generation) || spent[place.slot] || in_flight)
      return Outcome::kInvalidPhysicalPage;
    queued[request] = spent[place.slot] = true;
    uploads[request] = {page, place};
    return Outcome::kUploadQueued;
  }

  Outcome Complete(PageKey page, RequestNumber request, bool succeeded) {
    if (!uploads.contains(request)) return Outcome::kMissingUpload;
    const Placement place = uploads.extract(request).mapped().place;
    const bool reused = generations[place.slot] != Raw(place.generation);
    if (!succeeded && !reused) Recycle(place.slot);
    if (!succeeded) return Outcome::kUploadFailed;
    if (reused) return Outcome::kReusedPhysicalPage;
    if (newest[page] != request) return Outcome::kStaleRequest;
    mappings[page] = {page, request, {place}};
    return Outcome::kCommitted;
  }

  void Recycle(SlotId slot) {
    ++generations[slot];
    spent[slot] = false;
  }

  std::optional<Mapping> Lookup(PageKey page) const {
    for (uint32_t up = 0; page.mip() + up < 5; ++up) {
      const auto found =
          mappings.find({page.texture(), page.mip() + up, page.x() >> up, page.y() >> up});
      if (found != mappings.end()) return found->second;
    }
    return std::nullopt;
  }

  std::map<PageKey, RequestNumber> newest;
  std::map<RequestNumber, bool> queued;
  std::map<RequestNumber, Upload> uploads;
  std::map<SlotId, uint32_t> generations;
  std::map<SlotId, bool> spent;
  std::map<PageKey, Mapping> mappings;
};

class CommitContractBySeed : public CommitContract, public testing::WithParamInterface<int> {};

TEST_P(CommitContractBySeed, RandomEventOrdersAgreeWithAPlainModel) {
  std::mt19937 random(GetParam());
  const std::array<PageKey, 6> pages = {Key(0, 0, 0), Key(0, 1, 0), Key(1, 0, 0),
                                        Key(2, 0, 0), Key(2, 1, 0), Key(4, 0, 0)};
  Model model;
  std::vector<std::pair<PageKey, RequestNumber>> requests = {
      {pages[0], model.newest[pages[0]] = Request(pages[0])}};
  for (int step = 0; step < 20000; ++step) {
    auto [page, request] =
        requests[requests.size() - 1 - random() % std::min<size_t>(requests.size(), 5)];
    const SlotId slot{static_cast<uint32_t>(random() % kSlots)};
    if (const uint32_t event = random() % 10; event == 0) {
      page = pages[random() % pages.size()];
      requests.emplace_back(page, model.newest[page] = Request(page));
    } else if (event < 5) {
      const Placement place = At(Raw(slot), model.generations[slot] + (random() % 8 == 0));
      ASSERT_EQ(Queue(page, request, place), model.Queue(page, request, place)) << step;
    } else if (event < 7) {
      if (event == 5 && !model.uploads.empty())
        std::tie(request, page) =
            std::pair(model.uploads.begin()->first, model.uploads.begin()->second.page);
      const bool succeeded = random() % 6 != 0;
      ASSERT_EQ(Complete(page, request, succeeded), model.Complete(page, request, succeeded))
          << step;
    } else if (!model.Mapped(slot)) {
      pool_.Recycle(slot);
      model.Recycle(slot);
    }
    for (const PageKey any : pages) ASSERT_EQ(ledger_.Lookup(any), model.Lookup(any)) << step;
  }
  for (const Outcome outcome :
       {Outcome::kCommitted, Outcome::kInvalidPhysicalPage, Outcome::kStaleRequest,
        Outcome::kMissingUpload, Outcome::kUploadFailed, Outcome::kReusedPhysicalPage}) {
    EXPECT_GT(ledger_.counters().of(outcome), 0U) << kOutcomeNames[Raw(outcome)];
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, CommitContractBySeed, testing::Range(0, 4));

}  // namespace
}  // namespace tessera
