#include "bench/timing.h"

#include <algorithm>
#include <vector>

namespace texc::bench {
namespace {

/// Reading the clock takes some 30 ns, so a sample holds enough calls to last this long.
constexpr double min_sample_ms = 0.02;
/// Caches, the thread pool and the CPU's frequency settle in this share of the time asked for.
constexpr double warm_up_share = 0.1;

double time_batch(const std::function<void()>& call, std::int64_t calls) {
  const Stopwatch watch;
  for (std::int64_t i = 0; i < calls; ++i) call();
  return watch.milliseconds();
}

}  // namespace

Timing time_calls(const std::function<void()>& call, double seconds) {
  const double budget_ms = 1000 * seconds;
  std::int64_t batch = 1;
  for (const Stopwatch warming;;) {
    if (time_batch(call, batch) < min_sample_ms) {
      batch *= 2;
    } else if (warming.milliseconds() >= warm_up_share * budget_ms) {
      break;
    }
  }

  std::vector<double> samples;
  const Stopwatch timing;
  do {
    samples.push_back(time_batch(call, batch) / static_cast<double>(batch));
  } while (timing.milliseconds() < budget_ms);

  std::ranges::sort(samples);
  const std::size_t count = samples.size();
  return {(samples[(count - 1) / 2] + samples[count / 2]) / 2, samples.front(),
          batch * std::ssize(samples)};
}

}  // namespace texc::bench
