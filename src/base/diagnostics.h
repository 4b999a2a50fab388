#pragma once

#include <fmt/core.h>

#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "texc/error.h"

namespace texc {

/// Throws an `Error`: the user's mistake.
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// Throws an `InternalError`: ours.
[[noreturn]] void bug(std::string_view what,
                      std::source_location where = std::source_location::current());

/// States an invariant of the compiler.
inline void ensure(bool holds, std::string_view what,
                   std::source_location where = std::source_location::current()) {
  if (!holds) bug(what, where);
}

std::string join(const std::vector<std::string>& words, std::string_view separator);
/// "a", "a or b", "a, b or c", with `conjunction` for the "or".
std::string listed(const std::vector<std::string>& words, std::string_view conjunction);
/// "1 index", "2 indices".
std::string counted(std::size_t count, std::string_view one, std::string_view many);
/// "did you mean X?" for the candidate nearest to `name`, or nothing if none is near.
std::string suggestion(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace texc
