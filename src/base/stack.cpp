#include "base/stack.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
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

/// Inaccessible pages below a new stack, so that an overflow faults and corrupts no other memory.
constexpr std::size_t guard_bytes = 64 << 10;

/// Callers state their needs for an ordinary build. AddressSanitizer's frames are larger.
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
  if (syscall(SYS_gettid) == getpid() && getrlimit(RLIMIT_AS, &memory) == 0 &&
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

/// A function to run on a new stack, and what it throws there.
struct PendingCall {
  const std::function<void()>& f;
  std::exception_ptr failure = nullptr;
};
/// `makecontext` passes no pointers.
thread_local PendingCall* pending = nullptr;

void run_pending_call() {
  PendingCall& call = *pending;
  const void* low = nullptr;
  std::size_t bytes = 0;
  const bool is_sanitized = __sanitizer_start_switch_fiber != nullptr;
  if (is_sanitized) __sanitizer_finish_switch_fiber(nullptr, &low, &bytes);
  try {
    call.f();
  } catch (...) {
    call.failure = std::current_exception();
  }
  if (is_sanitized) __sanitizer_start_switch_fiber(nullptr, low, bytes);
}

void run_on(const Stack& stack, PendingCall& call) {
  ucontext_t caller;
  ucontext_t callee;
  getcontext(&callee);
  callee.uc_stack = {.ss_sp = stack.low, .ss_size = stack.bytes};
  callee.uc_link = &caller;
  makecontext(&callee, run_pending_call, 0);

  pending = &call;
  void* saved = nullptr;
  const bool is_sanitized = __sanitizer_start_switch_fiber != nullptr;
  if (is_sanitized) __sanitizer_start_switch_fiber(&saved, stack.low, stack.bytes);
  swapcontext(&caller, &callee);
  if (is_sanitized) __sanitizer_finish_switch_fiber(saved, nullptr, nullptr);
  pending = nullptr;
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

  PendingCall call{f};
  const Stack outer = std::exchange(
      current_stack(), {static_cast<char*>(memory) + guard_bytes, bytes - guard_bytes});
  run_on(current_stack(), call);
  current_stack() = outer;
  munmap(memory, bytes);
  if (call.failure) std::rethrow_exception(call.failure);
}

}  // namespace texc
