// Assertions on Status and on the public API's Status, and on their value-carrying forms.
#ifndef TESSERA_TESTS_SUPPORT_STATUS_H_
#define TESSERA_TESTS_SUPPORT_STATUS_H_

#include <gmock/gmock.h>

#include <string>
#include <utility>

#include "common/base/status.h"

namespace tessera::test {

// Empty for a success.
template <typename T>
std::string ErrorOf(const T& result) {
  if constexpr (requires { result.status(); }) {
    return ErrorOf(result.status());
  } else {
    return result.ok() ? "" : "error: " + result.message();
  }
}

}  // namespace tessera::test

#define ASSERT_OK(expression) ASSERT_EQ(::tessera::test::ErrorOf(expression), "")
#define EXPECT_OK(expression) EXPECT_EQ(::tessera::test::ErrorOf(expression), "")
#define EXPECT_ERROR(expression, words) \
  EXPECT_THAT(::tessera::test::ErrorOf(expression), ::testing::HasSubstr(words))

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TESSERA_ASSERT_OK_AND_ASSIGN(holder, target, expression) \
  auto holder = (expression);                                    \
  ASSERT_OK(holder);                                             \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)
#define ASSERT_OK_AND_ASSIGN(target, expression) \
  TESSERA_ASSERT_OK_AND_ASSIGN(TESSERA_JOIN(result_, __LINE__), target, expression)

#endif  // TESSERA_TESTS_SUPPORT_STATUS_H_
