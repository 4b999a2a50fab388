#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "machine/kernel.h"
#include "machine/launch.h"

namespace texc::sim {

/// Who made an access, where and when. All zero is no access.
class Stamp {
 public:
  /// The time of a `cp.async` that has not been waited for: later than everything.
  static constexpr std::uint64_t kInFlight = (std::uint64_t{1} << 33) - 1;

  Stamp() = default;
  Stamp(std::uint64_t time, int line, Access access, int thread)
      : bits_(time << 31 | static_cast<std::uint64_t>(line < 1 << 18 ? line : 0) << 13 |
              static_cast<std::uint64_t>(access) << 10 | thread) {}

  std::uint64_t time() const { return bits_ >> 31; }
  int line() const { return static_cast<int>(bits_ >> 13 & 0x3ffff); }
  Access access() const { return static_cast<Access>(bits_ >> 10 & 7); }
  int thread() const { return static_cast<int>(bits_ & 0x3ff); }
  int warp() const { return thread() / kWarpSize; }
  bool strong() const { return access() >= Access::StrongRead; }

 private:
  std::uint64_t bits_ = 0;
};

/// The accesses of its block that a thread came after, at some moment.
struct Horizon {
  std::uint64_t block_start;
  std::uint64_t barrier;
  std::uint64_t time;
  int warp;
  PerLane<std::uint64_t> lanes;  ///< The time before which each lane's accesses are among them.

  bool covers(Stamp stamp) const {
    return stamp.time() >= block_start &&
           stamp.time() < (stamp.warp() == warp ? lanes[stamp.thread() % kWarpSize] : barrier);
  }
};

/// Knows which accesses barriers put before which. Its clock ticks at each synchronisation,
/// and blocks run one at a time, so a few times answer what would otherwise take vector clocks.
class Ordering {
 public:
  explicit Ordering(const Launch& launch);

  std::uint64_t now() const { return now_; }
  std::uint64_t block_start() const { return block_start_; }
  std::uint64_t last_barrier() const { return barrier_; }

  void begin_block();
  void barrier();
  void warp_barrier(int warp, Lanes lanes);

  /// Whether barriers or its own program put `earlier` before what `thread` of the running block
  /// does now.
  bool precedes(Stamp earlier, int thread) const {
    const std::uint64_t time = earlier.time();
    if (time < block_start_) return false;
    if (time < barrier_) return true;
    if (earlier.thread() == thread) return time != Stamp::kInFlight;
    return earlier.warp() == thread / kWarpSize && time < met(thread, earlier.thread() % kWarpSize);
  }

  /// The accesses for which `precedes` holds now. The clock ticks, so that no later one is among
  /// them.
  Horizon horizon(int thread);

  /// As in "thread (3, 0, 0) of block (1, 0, 0)".
  std::string author(Stamp stamp) const;

 private:
  /// The time before which the accesses of a lane in its warp are known to `thread`.
  std::uint64_t met(int thread, int lane) const {
    const std::uint64_t whole = warp_barriers_[thread / kWarpSize];
    return partial_barriers_.empty() ? whole : std::max(whole, partial_barriers_[thread][lane]);
  }

  const Launch& launch_;
  int threads_;
  std::uint64_t now_ = 0;
  std::uint64_t block_start_ = 0;
  std::uint64_t barrier_ = 0;
  PerLane<std::uint64_t> warp_barriers_{};
  std::vector<PerLane<std::uint64_t>> partial_barriers_;
  std::vector<std::uint64_t> block_starts_;
};

}  // namespace texc::sim
