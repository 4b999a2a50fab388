#include "measure/timing.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace texc::measure {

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

  const double median = median_of(samples);
  return {median, samples.front(), batch * std::ssize(samples)};
}

double median_of(std::span<double> samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

std::string duration_text(double milliseconds) {
  if (milliseconds < 1e-3) return fmt::format("{:.1f} ns", milliseconds * 1e6);
  if (milliseconds < 1) return fmt::format("{:.2f} us", milliseconds * 1e3);
  return fmt::format("{:.2f} ms", milliseconds);
}

}  // namespace texc::measure
