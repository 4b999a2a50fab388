#pragma once

// What the public functions promise, whatever the thread and however little memory is left.

#include <cstddef>
#include <new>

#include "base/float_mode.h"
#include "base/stack.h"

namespace texc {

/// Throws an `Error` that takes no memory to make.
[[noreturn]] void fail_for_memory();

/// Throws that error unless this many more bytes can be mapped. Call it before a library that
/// cannot recover from running out of memory.
void require_memory(std::size_t bytes);

/// `f()`, with a lack of memory as an `Error`.
template <typename F>
auto reporting_memory(F&& f) {
  try {
    return f();
  } catch (const std::bad_alloc&) {
    fail_for_memory();
  }
}

/// The same, for work on a program. That also gets the stack which a program at the limits needs;
/// a thread's usual 8 MiB has it. And it gets the standard floating-point mode, so that what it
/// parses, folds and caches is the same for every host.
template <typename F>
auto entry_point(F&& f) {
  constexpr std::size_t stack_needed = new_stack_bytes / 8 * 7;
  const FloatModeScope standard;
  return reporting_memory([&] { return with_stack(stack_needed, f); });
}

}  // namespace texc
