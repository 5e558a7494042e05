// How a daemon learns who still holds the atlases of one that has died. Each importer keeps a
// locked file in the daemon's folder open for as long as its imports. That outlasts the daemon,
// needs nothing of a frozen process, and works across PID namespaces.
#ifndef TESSERA_SERVER_SESSION_HOLDER_FILES_H_
#define TESSERA_SERVER_SESSION_HOLDER_FILES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/file.h"

namespace tessera {

struct Holder {
  std::string name;
  uint64_t bytes = 0;
};

class HolderFiles {
 public:
  // Takes over the files that earlier daemons have left in the folder.
  explicit HolderFiles(std::string dir);

  // Gives the fd that the client with this number is to keep.
  Result<UniqueFd> Issue(uint32_t number) const;
  // Both do nothing for a number that has no file.
  void Describe(uint32_t number, const Holder& holder) const;
  void Withdraw(uint32_t number) const;

  // Those who keep an earlier daemon's file, with what they held when it died.
  std::vector<Holder> EarlierHolders();

 private:
  std::string PathOf(uint32_t number) const;

  std::string dir_;
  std::string prefix_;  // Differs from every earlier file's.
  std::vector<std::string> earlier_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_SESSION_HOLDER_FILES_H_
