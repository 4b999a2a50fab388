#pragma once

#include <cstddef>
#include <functional>

namespace texc::driver {

/// Runs `job` on each number below `count`, on up to `threads` threads, the caller among them. Only
/// the caller runs `progress`, with the number of jobs that are done. If jobs throw, so does this,
/// with the exception of the lowest one.
void run_jobs(std::size_t count, int threads, const std::function<void(std::size_t)>& job,
              const std::function<void(std::size_t done)>& progress);

}  // namespace texc::driver
