#ifndef TESSERA_SERVER_CONFIG_CONFIG_H_
#define TESSERA_SERVER_CONFIG_CONFIG_H_

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

#include "server/residency/core.h"

namespace tessera {

inline constexpr double kMinWeight = 0.001;
inline constexpr double kMaxWeight = 1000;

// Catches a size that was typed without its unit.
inline Status CheckBudget(uint64_t bytes) {
  if (bytes >= 16 << 10) return OkStatus();
  return InvalidArgumentError("a budget of " + std::to_string(bytes) +
                              " bytes holds no page; write it with a unit, like 512MiB");
}

// What applies to the clients of one label.
struct ClientConfig {
  double weight = 1;
  GuaranteeCaps caps;
};

struct Config {
  std::string dir;
  std::string device;
  std::string policy;
  std::string group;  // Whose members may connect, beside the daemon's own user.
  std::string record_trace;
  CoreOptions core;  // A budget of 0 follows the device's free memory.
  uint64_t staging_budget = 1 << 30;
  bool host_import = true;
  uint32_t read_threads = 0;  // 0 follows the number of cores.
  // How long a client may fail to answer while others need its slots.
  std::chrono::milliseconds lease{2000};
  bool detach = false;
  std::chrono::milliseconds exit_when_unused{};  // After so long without a client; 0 is never.
  uint32_t max_clients = 256;
  uint32_t max_textures = kMaxOpenTextures;  // For each client.
  ClientConfig any_client;
  std::map<std::string, ClientConfig> clients;
  const ClientConfig& For(const std::string& label) const {
    const auto found = clients.find(label);
    return found == clients.end() ? any_client : found->second;
  }
};

}  // namespace tessera

#endif  // TESSERA_SERVER_CONFIG_CONFIG_H_
