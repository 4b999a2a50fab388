#pragma once

// What a host program may take over from texc: its threads and its memory. Any thread may change
// these settings at any time.

#include <cstdint>
#include <functional>
#include <memory_resource>

namespace texc {

/// From now on, no call of a kernel uses more threads than this, and `build` plans for this many.
/// 0 restores the default: as many as the process's CPU affinity and its cgroup's quota allow.
void set_thread_count(int threads);
/// How many threads `build` plans for, unless its options say otherwise.
int thread_count();

/// Calls `task(i)` once for each `i` in `0..count`, in any order and on any threads, and returns
/// when all are done. A task never throws, and never waits for another. It runs in the
/// floating-point mode of the kernel's caller, and then restores its thread's own.
using ParallelFor =
    std::function<void(std::int64_t count, const std::function<void(std::int64_t)>& task)>;

/// Runs the parallel loops of all kernels through `parallel_for`, so that texc starts no threads.
/// An empty function restores texc's own.
void set_parallel_for(ParallelFor parallel_for);

/// While one lives, the kernels that this thread calls use `parallel_for`, whatever the process has
/// set. It suits a library that shares a process with other users of texc. Scopes nest.
class ParallelScope {
 public:
  explicit ParallelScope(ParallelFor parallel_for);
  ~ParallelScope();
  ParallelScope(const ParallelScope&) = delete;
  ParallelScope& operator=(const ParallelScope&) = delete;

 private:
  ParallelFor parallel_for_;
  const ParallelFor* outer_;
};

/// While one lives, the kernels that this thread calls use at most `threads` threads, or as many as
/// `set_thread_count` allows if that is fewer. Scopes nest.
class ThreadLimitScope {
 public:
  explicit ThreadLimitScope(int threads);
  ~ThreadLimitScope();
  ThreadLimitScope(const ThreadLimitScope&) = delete;
  ThreadLimitScope& operator=(const ThreadLimitScope&) = delete;

 private:
  int outer_;
};

/// Takes each new `Array`, and each scratch buffer of a kernel on the CPU, from `allocator`. It
/// must be safe to call from several threads, and outlive what it has given. Null restores texc's
/// own, which keeps scratch memory from call to call.
void set_allocator(std::pmr::memory_resource* allocator);

}  // namespace texc
