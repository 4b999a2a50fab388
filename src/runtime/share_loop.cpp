#include "runtime/share_loop.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "base/diagnostics.h"
#include "base/float_mode.h"
#include "texc/host.h"

namespace texc::runtime {
namespace {

std::atomic<int> thread_limit = 0;
thread_local int scoped_thread_limit = 0;

/// The process's parallel-for. A loop holds on to it, so it may be replaced while it runs.
class SharedParallelFor {
 public:
  /// Never destroyed, as kernels may run while the process exits.
  static SharedParallelFor& instance() {
    static auto* const shared = [] {
      const auto unlock = [] { instance().mutex_.unlock(); };
      pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
      return new SharedParallelFor;
    }();
    return *shared;
  }

  void set(std::shared_ptr<const ParallelFor> function) {
    const std::scoped_lock lock(mutex_);
    is_set_ = function != nullptr;
    function_.swap(function);
  }

  std::shared_ptr<const ParallelFor> get() {
    if (!is_set_) return nullptr;
    const std::scoped_lock lock(mutex_);
    return function_;
  }

 private:
  std::atomic<bool> is_set_ = false;
  std::mutex mutex_;
  std::shared_ptr<const ParallelFor> function_;
};

thread_local const ParallelFor* scoped_parallel_for = nullptr;
/// A host's pool may deadlock if one of its tasks waits for it, so an inner loop runs alone.
thread_local bool is_in_task = false;

/// A loop's steps, which every thread runs in the floating-point mode of the kernel's caller. The
/// result's bits would otherwise depend on which thread took which piece.
struct StepsInCallersMode {
  RangeFunction function;
  void* context;
  FloatMode mode = FloatMode::of_this_thread();

  static bool run(void* self, std::int64_t begin, std::int64_t end) {
    const auto& steps = *static_cast<const StepsInCallersMode*>(self);
    const FloatModeScope scope(steps.mode);
    return steps.function(steps.context, begin, end);
  }
};

/// Each task claims pieces of the loop until none is left. So the work is balanced however the
/// host places the tasks, and no more than `tasks` threads take part.
bool run_on_host(const ParallelFor& parallel_for, std::int64_t tasks, std::int64_t begin,
                 std::int64_t end, RangeFunction function, void* context) {
  const std::int64_t piece = std::max<std::int64_t>((end - begin) / tasks / pieces_per_share, 1);
  std::atomic<std::int64_t> next = begin;
  std::atomic<bool> failed = false;
  const auto task = [&](std::int64_t /*index*/) {
    is_in_task = true;
    for (std::int64_t first = 0; !failed && (first = next.fetch_add(piece)) < end;) {
      if (!function(context, first, std::min(first + piece, end))) failed = true;
    }
    is_in_task = false;
  };
  parallel_for(tasks, std::ref(task));
  if (!failed && next < end) fail("the host's parallel-for returned without running its tasks");
  return !failed;
}

}  // namespace

int usable_threads(int threads) {
  if (const int limit = thread_limit; limit > 0) threads = std::min(threads, limit);
  return scoped_thread_limit > 0 ? std::min(threads, scoped_thread_limit) : threads;
}

bool share_loop(int threads, std::int64_t begin, std::int64_t end, RangeFunction function,
                void* context) {
  if (end <= begin) return true;
  threads = usable_threads(threads);
  const std::int64_t tasks = std::min<std::int64_t>(threads, end - begin);
  if (tasks == 1 || is_in_task) return function(context, begin, end);

  const std::shared_ptr<const ParallelFor> shared = SharedParallelFor::instance().get();
  const ParallelFor* host = scoped_parallel_for != nullptr ? scoped_parallel_for : shared.get();
  StepsInCallersMode steps{function, context};
  if (host != nullptr && *host)
    return run_on_host(*host, tasks, begin, end, StepsInCallersMode::run, &steps);
  return parallel_for(threads, begin, end, StepsInCallersMode::run, &steps);
}

}  // namespace texc::runtime

namespace texc {

void set_thread_count(int threads) {
  if (threads < 0) fail("the number of threads cannot be {}", threads);
  runtime::thread_limit = threads;
}

int thread_count() {
  const int limit = runtime::thread_limit;
  return limit > 0 ? limit : runtime::available_threads();
}

void set_parallel_for(ParallelFor parallel_for) {
  runtime::SharedParallelFor::instance().set(
      parallel_for ? std::make_shared<const ParallelFor>(std::move(parallel_for)) : nullptr);
}

ThreadLimitScope::ThreadLimitScope(int threads) : outer_(runtime::scoped_thread_limit) {
  if (threads < 1) fail("the number of threads cannot be {}", threads);
  runtime::scoped_thread_limit = threads;
}

ThreadLimitScope::~ThreadLimitScope() { runtime::scoped_thread_limit = outer_; }

ParallelScope::ParallelScope(ParallelFor parallel_for)
    : parallel_for_(std::move(parallel_for)),
      outer_(std::exchange(runtime::scoped_parallel_for, &parallel_for_)) {}

ParallelScope::~ParallelScope() { runtime::scoped_parallel_for = outer_; }

}  // namespace texc
