// Clients that compete for a pool without a device of their own, which makes them cheap to start.
#ifndef TESSERA_TESTS_CONTENTION_TENANT_H_
#define TESSERA_TESTS_CONTENTION_TENANT_H_

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "tessera/tessera.h"

namespace tessera::test {

// The user and group that a test run by root takes for an ordinary one.
inline constexpr uint32_t kOrdinaryUser = 61020;

// One mip, of so many pages.
TextureDesc Grid(uint32_t columns, uint32_t rows, Format format = Format::kRgba8,
                 uint32_t page_size = 32);
// The first pages of mip 0.
std::vector<Page> FirstPages(Texture texture, uint32_t count, uint32_t columns = 32);
// A page file in any format, with no two pages alike. Throws on failure.
void WriteNoise(const std::string& path, const TextureDesc& desc, uint64_t seed);

// Follows its deltas, so that a test can ask what is mapped.
class Tenant {
 public:
  Tenant(const DaemonAddress& daemon, const std::string& label);

  Client* operator->() { return client_.get(); }
  // A private texture with blank pages.
  Texture Create(const TextureDesc& desc);

  size_t CountMapped(std::span<const Page> pages) const;
  bool Has(std::span<const Page> pages) const { return CountMapped(pages) == pages.size(); }
  // Of the page's first layer; zero if it is not mapped.
  ContentHash HashOf(const Page& page) const;
  std::string errors() const;

 private:
  using Key = std::array<uint32_t, 4>;
  static Key KeyOf(const Page& page) { return {page.texture.serial, page.mip, page.x, page.y}; }

  mutable std::mutex mutex_;
  std::map<Key, ContentHash> mapped_;
  std::string errors_;
  std::unique_ptr<Client> client_;
};

// Keeps asking for other pages, `count` at a time, until it is destroyed.
class Flood {
 public:
  Flood(const DaemonAddress& daemon, uint32_t count, Format format = Format::kRgba8,
        uint32_t page_size = 32);

 private:
  Tenant tenant_;
  std::jthread thread_;
};

}  // namespace tessera::test

#endif  // TESSERA_TESTS_CONTENTION_TENANT_H_
