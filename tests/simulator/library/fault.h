#pragma once

#include <fmt/core.h>

#include <string>

#include "simulator/driver_types.h"

namespace texc::sim {

/// Thrown by whatever finds a fault. The code that it passes through adds the place.
struct Fault {
  Result result = Result::Unknown;
  std::string cause;
  int thread = -1;  ///< Within the block; -1 if no single thread is to blame.
  int line = 0;     ///< Of the PTX.
};

[[noreturn]] void throw_fault(Result result, int thread, fmt::string_view format,
                              fmt::format_args arguments);

template <class... Args>
[[noreturn]] void fail(Result result, fmt::format_string<const Args&...> format,
                       const Args&... args) {
  throw_fault(result, -1, format, fmt::make_format_args(args...));
}

template <class... Args>
[[noreturn]] void fail_in_thread(int thread, Result result,
                                 fmt::format_string<const Args&...> format, const Args&... args) {
  throw_fault(result, thread, format, fmt::make_format_args(args...));
}

}  // namespace texc::sim
