#include "base/stack.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdint>
#include <exception>
#include <new>

// These exist only in a process that runs under AddressSanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* low, std::size_t bytes);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** low,
                                                   std::size_t* bytes);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace texc {
namespace {

/// A fault there is certain, where an overflow would otherwise run into other memory.
constexpr std::size_t guard_bytes = 64 << 10;

/// Callers count in usual frames, and AddressSanitizer's are larger.
#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t frame_growth = 4;
#else
constexpr std::size_t frame_growth = 1;
#endif

struct Stack {
  void* low = nullptr;
  std::size_t bytes = 0;
};

Stack stack_of_this_thread() {
  // The first thread's stack grows on demand, and under `ulimit -v` failing to is fatal.
  rlimit memory{};
  if (gettid() == getpid() && getrlimit(RLIMIT_AS, &memory) == 0 &&
      memory.rlim_cur != RLIM_INFINITY)
    return {};
  Stack stack;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  pthread_attr_getstack(&attributes, &stack.low, &stack.bytes);
  pthread_attr_destroy(&attributes);
  return stack;
}

Stack& current_stack() {
  thread_local Stack stack = stack_of_this_thread();
  return stack;
}

/// A call on its way to a new stack and back.
struct Journey {
  const std::function<void()>& f;
  std::exception_ptr failure = nullptr;
};
/// `makecontext` passes no pointers.
thread_local Journey* departing = nullptr;

void arrive() {
  Journey& journey = *departing;
  const void* low = nullptr;
  std::size_t bytes = 0;
  const bool is_sanitized = __sanitizer_start_switch_fiber != nullptr;
  if (is_sanitized) __sanitizer_finish_switch_fiber(nullptr, &low, &bytes);
  try {
    journey.f();
  } catch (...) {
    journey.failure = std::current_exception();
  }
  if (is_sanitized) __sanitizer_start_switch_fiber(nullptr, low, bytes);
}

void run_on(const Stack& stack, Journey& journey) {
  ucontext_t home;
  ucontext_t away;
  getcontext(&away);
  away.uc_stack = {.ss_sp = stack.low, .ss_size = stack.bytes};
  away.uc_link = &home;
  makecontext(&away, arrive, 0);

  departing = &journey;
  void* saved = nullptr;
  const bool is_sanitized = __sanitizer_start_switch_fiber != nullptr;
  if (is_sanitized) __sanitizer_start_switch_fiber(&saved, stack.low, stack.bytes);
  swapcontext(&home, &away);
  if (is_sanitized) __sanitizer_finish_switch_fiber(saved, nullptr, nullptr);
  departing = nullptr;
}

}  // namespace

std::optional<std::size_t> stack_left() {
  const Stack& stack = current_stack();
  const std::size_t left = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) -
                           reinterpret_cast<std::uintptr_t>(stack.low);
  // Anywhere else is a coroutine of the host's.
  return left < stack.bytes ? std::optional(left / frame_growth) : std::nullopt;
}

void on_new_stack(const std::function<void()>& f) {
  constexpr std::size_t bytes = guard_bytes + frame_growth * new_stack_bytes;
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  mprotect(memory, guard_bytes, PROT_NONE);

  Journey journey{f};
  const Stack outer = std::exchange(
      current_stack(), {static_cast<char*>(memory) + guard_bytes, bytes - guard_bytes});
  run_on(current_stack(), journey);
  current_stack() = outer;
  munmap(memory, bytes);
  if (journey.failure) std::rethrow_exception(journey.failure);
}

}  // namespace texc
