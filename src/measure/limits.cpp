#include "measure/limits.h"

#include <algorithm>
#include <barrier>
#include <thread>
#include <vector>

#include "measure/timing.h"

namespace texc::measure {
namespace {

/// The best of many short rounds is the least disturbed by other processes.
constexpr int default_rounds = 15;
constexpr double round_ms = 10;
/// Enough work between two readings of the clock that they do not count.
constexpr int steps_per_burst = 10000;
constexpr std::size_t bytes_per_burst = 1 << 20;
/// Several streams keep more of the hardware's prefetches in flight than one.
constexpr std::size_t read_streams = 4;
constexpr std::size_t cache_line = 64;

/// One thread's share of the memory: `steps` times, it reads some lines and writes some.
struct Sweep {
  const char* source;
  char* destination;
  std::size_t steps;
  std::size_t lines_read;  ///< From each stream.
  std::size_t lines_written;

  std::size_t bytes() const {
    return steps * (read_streams * lines_read + lines_written) * cache_line;
  }
};

/// Makes the compiler believe that `value` is used, and may have changed.
template <typename T>
[[gnu::always_inline]] inline void escape(T& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

using Floats4 [[gnu::vector_size(16)]] = float;

/// The loops, for one type of vector. `Chains` sums must cover the latency of all FMA units.
template <typename Floats, std::size_t Chains>
struct Loops {
  using Words = decltype(Floats{} < Floats{});
  static constexpr std::size_t per_line = cache_line / sizeof(Words);

  /// Returns the number of operations.
  [[gnu::always_inline]] static double multiply_add() {
    Floats factor = Floats{} + 0.5F;
    escape(factor);
    const Floats held = factor;
    Floats sums[Chains];
#pragma GCC unroll 32
    for (std::size_t c = 0; c < Chains; ++c) sums[c] = held + static_cast<float>(c);
    for (int step = 0; step < steps_per_burst; ++step) {
#pragma GCC unroll 32
      for (std::size_t c = 0; c < Chains; ++c) sums[c] = sums[c] * held + held;
    }
#pragma GCC unroll 32
    for (std::size_t c = 0; c < Chains; ++c) factor += sums[c];
    escape(factor);
    constexpr std::size_t lanes = sizeof(Floats) / sizeof(float);
    return 2.0 * steps_per_burst * Chains * lanes;
  }

  [[gnu::always_inline]] static void stream(const Sweep& share) {
    const Sweep sweep = share;  // A copy, which the stores below cannot alias.
    const auto* from = reinterpret_cast<const Words*>(sweep.source);
    auto* to = reinterpret_cast<Words*>(sweep.destination);
    const std::size_t apart = sweep.steps * sweep.lines_read * per_line;
    Words seen[read_streams] = {};
    for (std::size_t step = 0; step < sweep.steps; ++step) {
      for (const Words* end = from + sweep.lines_read * per_line; from != end; ++from) {
#pragma GCC unroll 4
        for (std::size_t s = 0; s < read_streams; ++s) seen[s] |= from[s * apart];
      }
      for (const Words* end = to + sweep.lines_written * per_line; to != end; ++to) *to = seen[0];
    }
    Words all = seen[0] | seen[1] | seen[2] | seen[3];
    escape(all);
  }
};

struct Kernels {
  double (*multiply_add)();
  void (*stream)(const Sweep&);
};

#ifdef __x86_64__
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;
[[gnu::target("avx512f")]] double multiply_add_512() { return Loops<Floats16, 16>::multiply_add(); }
[[gnu::target("avx512f")]] void stream_512(const Sweep& sweep) {
  Loops<Floats16, 16>::stream(sweep);
}
[[gnu::target("avx2,fma")]] double multiply_add_256() { return Loops<Floats8, 12>::multiply_add(); }
[[gnu::target("avx2,fma")]] void stream_256(const Sweep& sweep) {
  Loops<Floats8, 12>::stream(sweep);
}
using Baseline = Loops<Floats4, 14>;
#else
using Baseline = Loops<Floats4, 24>;
#endif

Kernels widest_kernels() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return {multiply_add_512, stream_512};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return {multiply_add_256, stream_256};
  }
#endif
  return {[] { return Baseline::multiply_add(); },
          [](const Sweep& sweep) { Baseline::stream(sweep); }};
}

/// The best total, in billions a second, of what `burst` returns when all threads repeat it at
/// once.
double best_rate(int threads, int rounds, const std::function<double(int thread)>& burst) {
  std::vector<double> amounts(threads);
  double best = 0;
  Stopwatch round;
  std::barrier round_ends(threads, [&]() noexcept {
    double total = 0;
    for (const double amount : amounts) total += amount;
    best = std::max(best, total / round.milliseconds() / 1e6);
    round = {};
  });
  const auto work = [&](int thread) {
    for (int i = 0; i < rounds; ++i) {
      double amount = 0;
      do {
        amount += burst(thread);
      } while (round.milliseconds() < round_ms);
      amounts[thread] = amount;
      round_ends.arrive_and_wait();
    }
  };
  {
    std::vector<std::jthread> helpers;
    try {
      for (int thread = 1; thread < threads; ++thread) helpers.emplace_back(work, thread);
    } catch (const std::system_error&) {
      // The threads that did start must not wait for those that the system refuses.
      for (auto missing = threads - 1 - std::ssize(helpers); missing > 0; --missing) {
        round_ends.arrive_and_drop();
      }
      round_ends.arrive_and_drop();
      throw;
    }
    work(0);
  }
  return best;
}

/// Reads and writes interleave in the work's own proportion, a few lines of the rarer at a time.
Sweep plan_sweep(const Work& work, int threads) {
  constexpr std::size_t lines_of_the_rarer = 8;
  const auto lines = [&](double bytes) {
    return static_cast<std::size_t>(bytes / threads) / cache_line;
  };
  const std::size_t read = std::max<std::size_t>(lines(work.bytes_read) / read_streams, 1);
  const std::size_t written = lines(work.bytes_written);
  const std::size_t steps = std::max<std::size_t>(std::min(read, written) / lines_of_the_rarer, 1);
  return {nullptr, nullptr, steps, read / steps, written / steps};
}

}  // namespace

double peak_gbps(const Work& work, int threads, int rounds) {
  const Kernels kernels = widest_kernels();
  const Sweep plan = plan_sweep(work, threads);
  const Array memory(UInt8, {threads, static_cast<std::int64_t>(plan.bytes())});
  std::ranges::fill(memory.values<std::uint8_t>(), 1);
  return best_rate(threads, rounds, [&](int thread) {
    Sweep sweep = plan;
    char* const share = static_cast<char*>(memory.data()) + thread * plan.bytes();
    sweep.source = share;
    sweep.destination = share + plan.steps * read_streams * plan.lines_read * cache_line;
    std::size_t bytes = 0;
    for (; bytes < bytes_per_burst; bytes += plan.bytes()) kernels.stream(sweep);
    return static_cast<double>(bytes);
  });
}

double peak_gflops(int threads) {
  const Kernels kernels = widest_kernels();
  return best_rate(threads, default_rounds, [&](int) { return kernels.multiply_add(); });
}

Limits measure_limits(const Work& work, int threads) {
  return {for_type_of(work, peak_gflops(threads)), peak_gbps(work, threads, default_rounds)};
}

}  // namespace texc::measure
