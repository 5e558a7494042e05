#ifndef TESSERA_COMMON_VULKAN_SUBMIT_LOCK_H_
#define TESSERA_COMMON_VULKAN_SUBMIT_LOCK_H_

#include <shared_mutex>

namespace tessera {

// Every CommandStream shares this during vkQueueSubmit(). The validation layer (1.3.239) reads a
// submission's images until that call returns, and crashes if the work is over sooner and another
// thread frees one of them.
inline std::shared_mutex submit_lock;

}  // namespace tessera

#endif  // TESSERA_COMMON_VULKAN_SUBMIT_LOCK_H_
