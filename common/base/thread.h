#ifndef TESSERA_COMMON_BASE_THREAD_H_
#define TESSERA_COMMON_BASE_THREAD_H_

#include <functional>
#include <thread>

#include "common/base/status.h"

namespace tessera {

// The thread takes no signals, which belong to the program's own threads. `name` has at most 15
// characters.
Result<std::thread> StartThread(const char* name, std::function<void()> run);

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_THREAD_H_
