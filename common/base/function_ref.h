#ifndef TESSERA_COMMON_BASE_FUNCTION_REF_H_
#define TESSERA_COMMON_BASE_FUNCTION_REF_H_

#include <memory>
#include <type_traits>
#include <utility>

namespace tessera {

template <typename Signature>
class FunctionRef;

// A callback for the length of one call: it neither owns nor copies what it refers to. For code
// that libtessera uses, which may not have Abseil's.
template <typename Return, typename... Arguments>
class FunctionRef<Return(Arguments...)> {
 public:
  template <typename Function>
    requires std::is_invocable_r_v<Return, const Function&, Arguments...>
  FunctionRef(const Function& function)  // NOLINT(google-explicit-constructor)
      : function_(std::addressof(function)),
        call_([](const void* erased, Arguments... arguments) -> Return {
          return (*static_cast<const Function*>(erased))(std::forward<Arguments>(arguments)...);
        }) {}

  Return operator()(Arguments... arguments) const {
    return call_(function_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* function_;
  Return (*call_)(const void*, Arguments...);
};

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_FUNCTION_REF_H_
