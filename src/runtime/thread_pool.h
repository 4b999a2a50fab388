#pragma once

#include <cstdint>

namespace texc::runtime {

/// Each thread's share is claimed in about this many pieces, so that a faster thread can take some.
inline constexpr std::int64_t pieces_per_share = 16;

/// Runs steps `begin..end` of a loop, and tells whether that went well. It must not throw.
using RangeFunction = bool (*)(void* context, std::int64_t begin, std::int64_t end);

/// Shares a loop among the caller and up to `threads - 1` workers. After a failure, steps that have
/// not started are skipped. While the workers serve another caller, this one does its loop alone.
bool parallel_for(int threads, std::int64_t begin, std::int64_t end, RangeFunction function,
                  void* context);

/// How many threads this process may run at once, by its CPU affinity and its cgroup's quota.
int available_threads();

}  // namespace texc::runtime
