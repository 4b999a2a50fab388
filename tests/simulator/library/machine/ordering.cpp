#include "machine/ordering.h"

namespace texc::sim {

Ordering::Ordering(const Launch& launch)
    : launch_(launch), threads_(static_cast<int>(launch.block.count())) {}

void Ordering::begin_block() {
  block_start_ = barrier_ = ++now_;
  block_starts_.push_back(block_start_);
}

void Ordering::barrier() { barrier_ = ++now_; }

void Ordering::warp_barrier(int warp, Lanes lanes) {
  ++now_;
  if (lanes == kAllLanes) {
    warp_barriers_[warp] = now_;
    return;
  }
  // Each lane also learns what the others had learnt.
  partial_barriers_.resize(threads_);
  PerLane<std::uint64_t>* known = &partial_barriers_[warp * kWarpSize];
  PerLane<std::uint64_t> joined{};
  for (const int lane : Each{lanes})
    for (int other = 0; other < kWarpSize; ++other)
      joined[other] = std::max(joined[other], known[lane][other]);
  for (const int lane : Each{lanes}) joined[lane] = now_;
  for (const int lane : Each{lanes}) known[lane] = joined;
}

Horizon Ordering::horizon(int thread) {
  Horizon horizon{block_start_, barrier_, ++now_, thread / kWarpSize, {}};
  for (int lane = 0; lane < kWarpSize; ++lane)
    horizon.lanes[lane] = std::max(barrier_, met(thread, lane));
  horizon.lanes[thread % kWarpSize] = now_;
  return horizon;
}

std::string Ordering::author(Stamp stamp) const {
  std::string name = "thread " + launch_.block.name(stamp.thread());
  if (stamp.time() >= block_start_) return name;
  const auto turn =
      std::ranges::upper_bound(block_starts_, stamp.time()) - block_starts_.begin() - 1;
  return name + " of block " + launch_.grid.name(launch_.block_at(turn));
}

}  // namespace texc::sim
