// What the files that implement the C API share. No exception leaves a Guard().
#ifndef TESSERA_CLIENT_API_C_GUARD_H_
#define TESSERA_CLIENT_API_C_GUARD_H_

#include <new>
#include <stdexcept>

#include "client/api/c_types.h"

namespace tessera::c_api {

// Sets this thread's last error, and returns `code`.
TesseraStatus Fail(TesseraStatus code, const char* message);
// Throws for null.
Client& Of(const TesseraClient* client);

// Runs `call`, which returns a Status.
template <typename Call>
TesseraStatus Guard(Call call) {
  try {
    const Status status = call();
    if (status.ok()) return TESSERA_OK;
    return Fail(static_cast<TesseraStatus>(status.code()), status.message().c_str());
  } catch (const std::invalid_argument& error) {
    return Fail(TESSERA_INVALID_ARGUMENT, error.what());
  } catch (const std::bad_alloc&) {
    return Fail(TESSERA_RESOURCE_EXHAUSTED, "out of memory");
  } catch (const std::exception& error) {
    return Fail(TESSERA_INTERNAL, error.what());
  }
}

// Runs `call`, which returns a Result, and puts its value into `out`.
template <typename Out, typename Call>
TesseraStatus Guard(Out* out, Call call) {
  return Guard([&] {
    Out& value = NotNull(out, "the pointer for the result");
    const auto result = call();
    if (result.ok()) value = ToC(*result);
    return result.status();
  });
}

}  // namespace tessera::c_api

#endif  // TESSERA_CLIENT_API_C_GUARD_H_
