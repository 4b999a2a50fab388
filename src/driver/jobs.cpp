#include "driver/jobs.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "base/entry_point.h"

namespace texc::driver {

// The kernels' pool is not used: a kernel that is called meanwhile would run on one thread.
void run_jobs(std::size_t count, int threads, const std::function<void(std::size_t)>& job,
              const std::function<void(std::size_t done)>& progress) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> done = 0;
  const auto work = [&](bool is_caller) {
    for (std::size_t i = next++; i < count; i = next++) {
      try {
        if (is_caller) progress(done);
        entry_point([&] { job(i); });
        ++done;
      } catch (...) {
        failures[i] = std::current_exception();
        next = count;
      }
    }
  };

  std::vector<std::thread> helpers;
  const std::size_t wanted = std::min(count, static_cast<std::size_t>(threads));
  helpers.reserve(wanted);
  while (helpers.size() + 1 < wanted) {
    try {
      helpers.emplace_back(work, false);
    } catch (const std::exception&) {
      break;  // The threads that there are do it all.
    }
  }
  work(true);
  for (std::thread& helper : helpers) helper.join();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  progress(count);
}

}  // namespace texc::driver
