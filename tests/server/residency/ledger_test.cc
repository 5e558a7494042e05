// The commit contract, by the calls that the daemon's fills make.
#include "server/residency/ledger.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "server/residency/lru_policy.h"

namespace tessera {
namespace {

constexpr uint32_t kSlots = 6;

struct Mapping {
  RequestNumber request;
  SlotId slot;
  Generation generation;

  bool operator==(const Mapping&) const = default;
};

class CommitContract : public testing::Test {
 protected:
  CommitContract() { AddAtlas(0); }

  void AddAtlas(uint32_t id) { pool_.AddAtlas(AtlasId{id}, {layout_.ShapeOf(0, 0), 1, kSlots}, 0); }
  PoolPage Key(uint32_t x) const { return {texture_, 0, x, 0}; }

  // Claimed, as a page in view is, so that nothing evicts it.
  RequestNumber Request(PoolPage page) {
    const PageId id = ledger_.FindOrAdd(page);
    if (!ledger_.page(id).claimed) ledger_.Claim(id);
    return ledger_.Request(id);
  }
  Outcome Queue(PoolPage page, RequestNumber request) {
    const ContentHash hash{Raw(request)};
    return ledger_.QueueUpload(page, request, {&hash, 1}, {&slot_, 1});
  }
  Outcome Complete(PoolPage page, RequestNumber request, bool succeeded = true) {
    return ledger_.Complete(page, request, succeeded, [](PageId /*page*/) {});
  }
  Mapping Queued(RequestNumber request) const { return {request, slot_, pool_[slot_].generation}; }

  std::optional<Mapping> MappingOf(PoolPage page) const {
    std::optional<Mapping> mapping;
    if (const PageId id = ledger_.Find(page); id != kNo<PageId>) {
      ledger_.ForEachSlot(ledger_.page(id), [&](SlotId slot) {
        mapping = {ledger_.page(id).committed, slot, pool_[slot].generation};
      });
    }
    return mapping;
  }

  Mapping Map(PoolPage page) {
    const RequestNumber request = Request(page);
    EXPECT_EQ(Queue(page, request), Outcome::kUploadQueued);
    EXPECT_EQ(Complete(page, request), Outcome::kCommitted);
    return Queued(request);
  }

  const TextureLayout layout_ = *TextureLayout::Create(
      {.width = 4096, .height = 4096, .mips = 1, .layers = {{Format::kBc7}}});
  const Time now_{};
  LruPolicy policy_;
  SlotPool pool_{policy_};
  Ledger ledger_{pool_, now_};
  const TextureId texture_ = ledger_.AddTexture(layout_, false);
  const PoolPage page_ = Key(0);
  SlotId slot_ = kNoSlot;  // Of the last upload.
};

TEST_F(CommitContract, AMappingChangesAtTheCommitAndNotBefore) {
  const Mapping old = Map(page_);
  const RequestNumber request = Request(page_);
  ASSERT_EQ(Queue(page_, request), Outcome::kUploadQueued);
  EXPECT_NE(slot_, old.slot);
  EXPECT_EQ(MappingOf(page_), old);
  EXPECT_EQ(Complete(page_, request), Outcome::kCommitted);
  EXPECT_EQ(MappingOf(page_), Queued(request));
  EXPECT_EQ(ledger_.counters().outcomes, (std::array<uint64_t, 8>{2, 2, 0, 0, 0, 0, 0, 0}));
}

TEST_F(CommitContract, ASlotThatIsReclaimedUnderItsUploadNeverCommitsAndStaysBusyUntilThen) {
  const Mapping old = Map(page_);
  const RequestNumber request = Request(page_);
  ASSERT_EQ(Queue(page_, request), Outcome::kUploadQueued);
  const Mapping queued = Queued(request);
  ledger_.Evacuate(AtlasId{0});
  EXPECT_GT(pool_[slot_].generation, queued.generation);
  EXPECT_EQ(pool_[slot_].place, SlotPlace::kBusy);
  EXPECT_EQ(Complete(page_, request), Outcome::kReusedPhysicalPage);
  EXPECT_EQ(MappingOf(page_), old);
}

TEST_F(CommitContract, AFailedUploadLeavesTheOldMappingAndFreesItsSlot) {
  const Mapping old = Map(page_);
  const RequestNumber request = Request(page_);
  ASSERT_EQ(Queue(page_, request), Outcome::kUploadQueued);
  EXPECT_EQ(Complete(page_, request, false), Outcome::kUploadFailed);
  EXPECT_EQ(MappingOf(page_), old);
  EXPECT_EQ(pool_.shape(ShapeId{0}).free, kSlots - 1);
}

TEST_F(CommitContract, OnlyTheNewestRequestCommitsWhicheverCompletesFirst) {
  for (const bool older_first : {false, true}) {
    const PoolPage page = Key(older_first);
    const RequestNumber older = Request(page);
    ASSERT_EQ(Queue(page, older), Outcome::kUploadQueued);
    const RequestNumber newer = Request(page);
    ASSERT_EQ(Queue(page, newer), Outcome::kUploadQueued);
    EXPECT_EQ(Complete(page, older_first ? older : newer),
              older_first ? Outcome::kStaleRequest : Outcome::kCommitted);
    EXPECT_EQ(Complete(page, older_first ? newer : older),
              older_first ? Outcome::kCommitted : Outcome::kStaleRequest);
    EXPECT_EQ(MappingOf(page), Queued(newer));
  }
}

TEST_F(CommitContract, ARepeatedRequestNumberIsStaleBeforeAndAfterItsCommit) {
  const RequestNumber request = Request(page_);
  ASSERT_EQ(Queue(page_, request), Outcome::kUploadQueued);
  EXPECT_EQ(Queue(page_, request), Outcome::kStaleRequest);
  ASSERT_EQ(Complete(page_, request), Outcome::kCommitted);
  EXPECT_EQ(Queue(page_, request), Outcome::kStaleRequest);
  EXPECT_EQ(Complete(page_, request), Outcome::kMissingUpload);
  EXPECT_EQ(MappingOf(page_), Queued(request));
}

TEST_F(CommitContract, WhatMakesNoSenseHasItsNameAndChangesNothing) {
  const Mapping old = Map(page_);
  for (uint32_t x = 1; x < kSlots; ++x) Map(Key(x));
  const RequestNumber request = Request(page_);
  EXPECT_EQ(Complete(page_, request), Outcome::kMissingUpload);
  for (const PoolPage invalid : {Key(32), PoolPage(texture_, 1, 0, 0), page_.In(TextureId{99})}) {
    EXPECT_EQ(Queue(invalid, request), Outcome::kInvalidPage);
    EXPECT_EQ(Complete(invalid, request), Outcome::kInvalidPage);
  }
  // Every slot has a claimed page in it.
  EXPECT_EQ(Queue(page_, request), Outcome::kInvalidPhysicalPage);
  EXPECT_EQ(MappingOf(page_), old);
}

// The contract with nothing but maps. It leaves the choice of a slot to the ledger, and checks it.
struct Model {
  struct Upload {
    PoolPage page;
    Mapping mapping;
  };

  size_t UsesOf(auto is_meant) const {
    return std::ranges::count_if(mappings,
                                 [&](const auto& any) { return is_meant(any.second.slot); }) +
           std::ranges::count_if(
               uploads, [&](const auto& any) { return is_meant(any.second.mapping.slot); });
  }

  Outcome Queue(PoolPage page, RequestNumber request) {
    if (newest[page] != request || std::exchange(queued[request], true))
      return Outcome::kStaleRequest;
    const bool full = UsesOf([this](SlotId slot) { return AtlasOf(slot) == atlas; }) == kSlots;
    return full ? Outcome::kInvalidPhysicalPage : Outcome::kUploadQueued;
  }

  Outcome Complete(PoolPage page, RequestNumber request, bool succeeded) {
    if (!uploads.contains(request)) return Outcome::kMissingUpload;
    const Mapping mapping = uploads.extract(request).mapped().mapping;
    if (!succeeded) return Outcome::kUploadFailed;
    if (AtlasOf(mapping.slot) != atlas) return Outcome::kReusedPhysicalPage;
    if (newest[page] != request) return Outcome::kStaleRequest;
    mappings[page] = mapping;
    return Outcome::kCommitted;
  }

  AtlasId atlas{};  // The live one.
  std::map<PoolPage, RequestNumber> newest;
  std::map<RequestNumber, bool> queued;
  std::map<RequestNumber, Upload> uploads;
  std::map<SlotId, Generation> generations;
  std::map<PoolPage, Mapping> mappings;
};

class CommitContractBySeed : public CommitContract, public testing::WithParamInterface<int> {};

TEST_P(CommitContractBySeed, RandomEventOrdersAgreeWithAPlainModel) {
  constexpr uint32_t kPages = 5;
  std::mt19937 random(GetParam());
  Model model;
  std::vector<std::pair<PoolPage, RequestNumber>> requests = {
      {page_, model.newest[page_] = Request(page_)}};
  for (int step = 0; step < 20000; ++step) {
    auto [page, request] =
        requests[requests.size() - 1 - random() % std::min<size_t>(requests.size(), 5)];
    if (const uint32_t event = random() % 100; event < 20) {
      page = Key(random() % kPages);
      requests.emplace_back(page, model.newest[page] = Request(page));
    } else if (event < 60) {
      const Outcome outcome = Queue(page, request);
      ASSERT_EQ(outcome, model.Queue(page, request)) << step;
      if (outcome != Outcome::kUploadQueued) continue;
      ASSERT_EQ(model.UsesOf([this](SlotId slot) { return slot == slot_; }), 0U) << step;
      ASSERT_LT(std::exchange(model.generations[slot_], pool_[slot_].generation),
                pool_[slot_].generation)
          << step;
      model.uploads[request] = {page, Queued(request)};
    } else if (event < 99) {
      if (event < 75 && !model.uploads.empty())
        std::tie(request, page) =
            std::pair(model.uploads.begin()->first, model.uploads.begin()->second.page);
      const bool succeeded = random() % 6 != 0;
      ASSERT_EQ(Complete(page, request, succeeded), model.Complete(page, request, succeeded))
          << step;
    } else {
      ledger_.Evacuate(model.atlas);
      AddAtlas(Raw(model.atlas = AtlasId{Raw(model.atlas) + 1}));
    }
    for (uint32_t x = 0; x < kPages; ++x) {
      const auto expected = model.mappings.find(Key(x));
      ASSERT_EQ(MappingOf(Key(x)),
                expected == model.mappings.end() ? std::nullopt : std::optional(expected->second))
          << step;
    }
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
