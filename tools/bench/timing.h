#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

namespace texc::bench {

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// The time of one call.
struct Timing {
  double median_ms = 0;
  double min_ms = 0;
  std::int64_t calls = 0;  ///< How many were timed.
};

/// How batches of calls are timed.
struct Timer {
  std::function<double(const std::function<void()>& batch)> milliseconds_of;
  /// A batch holds enough calls to last this long, which hides the timer's own cost.
  double min_batch_ms;

  static Timer of_host();
};

/// Warms `call` up, then times it for about `seconds`, and at least once.
Timing time_calls(const std::function<void()>& call, double seconds,
                  const Timer& timer = Timer::of_host());

}  // namespace texc::bench
