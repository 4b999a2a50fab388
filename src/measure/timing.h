#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace texc::measure {

/// Caches, the thread pool and the CPU's frequency settle in this share of the time asked for.
inline constexpr double warm_up_share = 0.1;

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

/// Sorts `samples`, of which there must be some.
double median_of(std::span<double> samples);

/// As "1.25 us", in a unit that suits it.
std::string duration_text(double milliseconds);

}  // namespace texc::measure
