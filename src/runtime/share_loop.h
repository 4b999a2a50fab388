#pragma once

#include <cstdint>

#include "runtime/thread_pool.h"

namespace texc::runtime {

/// How many of a kernel's `threads` the host lets this thread's calls use.
int usable_threads(int threads);

/// Runs a parallel loop as the host has chosen (texc/host.h): on its threads, or else on the pool.
/// It throws only if the host's own parallel-for throws or misbehaves.
bool share_loop(int threads, std::int64_t begin, std::int64_t end, RangeFunction function,
                void* context);

}  // namespace texc::runtime
