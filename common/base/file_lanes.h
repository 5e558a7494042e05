#ifndef TESSERA_COMMON_BASE_FILE_LANES_H_
#define TESSERA_COMMON_BASE_FILE_LANES_H_

#include <cstdint>
#include <functional>
#include <memory>

namespace tessera {

// Runs file calls, any of which can hang for good on a network mount: even close(). Calls of one
// lane run in order, on a thread that the lane has while it is busy. So a lane holds up no other,
// and nobody ever waits for one: tasks may outlive this object and all its copies, and must own
// what they use. Thread-safe.
class FileLanes {
 public:
  FileLanes();

  void Post(uint64_t lane, std::function<void()> task) const;

  // Shares an object that has a file open. It is destroyed in that lane.
  template <typename T>
  std::shared_ptr<T> Share(uint64_t lane, std::unique_ptr<T> object) const {
    return {object.release(),
            [lanes = *this, lane](T* last) { lanes.Post(lane, [last] { delete last; }); }};
  }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_FILE_LANES_H_
