#include "runtime/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <exception>
#include <thread>

#include "runtime/cgroup.h"

namespace texc::runtime {
namespace {

constexpr int max_threads = 256;
/// Waking a sleeping thread takes tens of microseconds, so a worker waits this long for the next
/// loop before it sleeps.
constexpr std::chrono::microseconds spin_time{3000};

void cpu_relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Spins until `done`, or for `spin_time`; tells which.
template <typename Predicate>
bool spin_until(Predicate done) {
  constexpr int spins_per_look_at_clock = 256;
  for (std::chrono::steady_clock::time_point deadline;;) {
    for (int i = 0; i < spins_per_look_at_clock; ++i) {
      if (done()) return true;
      cpu_relax();
    }
    const auto now = std::chrono::steady_clock::now();
    if (deadline == decltype(deadline)()) deadline = now + spin_time;
    if (now > deadline) return false;
    std::this_thread::yield();  // The thread that is awaited may need this core.
  }
}

/// While one lives, this thread takes no signals but its own faults. New workers inherit that
/// mask, so the host's signals reach only the host's threads.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) sigdelset(&blocked, own);
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t before_;
};

/// Each thread starts on the same share of every loop, so data stays in that thread's cache from
/// one loop to the next. The caller never waits for a worker that has not joined in.
class Pool {
 public:
  bool try_acquire() { return !busy_.exchange(true, std::memory_order_acquire); }

  bool run(int threads, std::int64_t begin, std::int64_t end, RangeFunction function,
           void* context) {
    threads_ = spawn(static_cast<int>(std::min<std::int64_t>({threads, max_threads, end - begin})));
    function_ = function;
    context_ = context;
    const std::int64_t share = (end - begin) / threads_;
    const std::int64_t extra = (end - begin) % threads_;
    piece_ = std::max<std::int64_t>(share / pieces_per_share, 1);
    for (int t = 0; t < threads_; ++t) {
      shares_[t].next.store(begin, std::memory_order_relaxed);
      shares_[t].end = begin += share + (t < extra ? 1 : 0);
    }

    state_.store((state_.load(std::memory_order_relaxed) + one_loop) | open);
    if (sleepers_.load() > 0) state_.notify_all();
    work(0);
    state_.fetch_and(~open);
    while (!spin_until([&] { return (state_.load(std::memory_order_acquire) & joined) == 0; })) {
    }

    const bool succeeded = !failed_.load(std::memory_order_relaxed);
    // A needless store would take the line out of every worker's cache.
    if (!succeeded) failed_.store(false, std::memory_order_relaxed);
    busy_.store(false, std::memory_order_release);
    return succeeded;
  }

 private:
  // The fields of `state_`: how many workers are in the loop, whether more may join, and its
  // number.
  static constexpr std::uint32_t open = 2 * max_threads;
  static constexpr std::uint32_t joined = open - 1;
  static constexpr std::uint32_t one_loop = 2 * open;

  struct alignas(128) Share {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };

  /// Returns how many of `wanted` threads there are, the caller included.
  int spawn(int wanted) {
    try {
      for (; spawned_ < wanted; ++spawned_) {
        const SignalsBlocked inherited;
        std::thread(&Pool::serve, this, spawned_).detach();
      }
    } catch (const std::exception&) {
      return spawned_;  // The system has no more threads, or no memory for them.
    }
    return wanted;
  }

  void work(int self) {
    for (int i = 0; i < threads_; ++i) {
      Share& share = shares_[(self + i) % threads_];
      while (share.next.load(std::memory_order_relaxed) < share.end &&
             !failed_.load(std::memory_order_relaxed)) {
        const std::int64_t first = share.next.fetch_add(piece_, std::memory_order_relaxed);
        if (first < share.end && !function_(context_, first, std::min(first + piece_, share.end))) {
          failed_.store(true, std::memory_order_relaxed);
        }
      }
    }
  }

  [[noreturn]] void serve(int self) {
    pthread_setname_np(pthread_self(), "texc worker");
    for (std::uint32_t last_loop = 0;;) {
      std::uint32_t state = 0;
      const auto has_work = [&] {
        state = state_.load(std::memory_order_acquire);
        return (state & open) != 0 && state / one_loop != last_loop;
      };
      if (!spin_until(has_work)) {
        ++sleepers_;
        state_.wait(state);
        --sleepers_;
      } else if (state_.compare_exchange_weak(state, state + 1, std::memory_order_acquire)) {
        last_loop = state / one_loop;
        if (self < threads_) work(self);
        state_.fetch_sub(1, std::memory_order_release);
      }
    }
  }

  alignas(128) std::atomic<std::uint32_t> state_ = 0;
  int threads_ = 1;
  RangeFunction function_ = nullptr;
  void* context_ = nullptr;
  std::int64_t piece_ = 1;
  alignas(128) std::atomic<bool> failed_ = false;
  alignas(128) std::atomic<bool> busy_ = false;
  std::atomic<int> sleepers_ = 0;
  int spawned_ = 1;
  std::array<Share, max_threads> shares_{};
};

/// Never destroyed, as its workers never end. A forked child has none of them, so it starts afresh.
Pool& pool() {
  static Pool* instance = [] {
    pthread_atfork(nullptr, nullptr, [] { instance = new Pool; });
    return new Pool;
  }();
  return *instance;
}

}  // namespace

bool parallel_for(int threads, std::int64_t begin, std::int64_t end, RangeFunction function,
                  void* context) {
  if (end <= begin) return true;
  if (threads == 1 || end - begin == 1 || !pool().try_acquire())
    return function(context, begin, end);
  return pool().run(threads, begin, end, function, context);
}

int available_threads() {
  cpu_set_t allowed;
  std::int64_t count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : static_cast<std::int64_t>(std::thread::hardware_concurrency());
  count = std::min(count, cgroup_cpu_limit().value_or(count));
  return static_cast<int>(std::clamp<std::int64_t>(count, 1, max_threads));
}

}  // namespace texc::runtime
