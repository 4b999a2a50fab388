#include "bench/timing.h"

#include <algorithm>
#include <vector>

namespace texc::bench {
namespace {

/// Caches, the thread pool and the CPU's frequency settle in this share of the time asked for.
constexpr double warm_up_share = 0.1;

}  // namespace

Timer Timer::of_host() {
  const auto milliseconds_of = [](const std::function<void()>& batch) {
    const Stopwatch watch;
    batch();
    return watch.milliseconds();
  };
  // Reading the clock takes some 30 ns.
  return {milliseconds_of, 0.02};
}

Timing time_calls(const std::function<void()>& call, double seconds, const Timer& timer) {
  const double budget_ms = 1000 * seconds;
  std::int64_t batch = 1;
  const auto time_batch = [&] {
    return timer.milliseconds_of([&] {
      for (std::int64_t i = batch; i > 0; --i) call();
    });
  };
  for (const Stopwatch warming;;) {
    const Stopwatch round;
    time_batch();
    if (round.milliseconds() < timer.min_batch_ms) {
      batch *= 2;
    } else if (warming.milliseconds() >= warm_up_share * budget_ms) {
      break;
    }
  }

  std::vector<double> samples;
  const Stopwatch timing;
  do {
    samples.push_back(time_batch() / static_cast<double>(batch));
  } while (timing.milliseconds() < budget_ms);

  std::ranges::sort(samples);
  const std::size_t count = samples.size();
  return {(samples[(count - 1) / 2] + samples[count / 2]) / 2, samples.front(),
          batch * std::ssize(samples)};
}

}  // namespace texc::bench
