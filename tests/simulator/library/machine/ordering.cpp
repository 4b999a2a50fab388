#include "machine/ordering.h"

namespace texc::sim {

Ordering::Ordering(const Launch& launch)
    : launch_(launch), threads_(static_cast<int>(launch.block.count())) {}

void Ordering::begin_block() {
  block_start_ = barrier_ = ++now_;
  blocks_.push_back({block_start_, {}});
  unreleased_ = false;
  acquired_ = 0;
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

void Ordering::fence(int thread) {
  fenced_.resize(threads_);
  const int base = thread - thread % kWarpSize;
  for (int other = base; other < std::min(base + kWarpSize, threads_); ++other)
    fenced_[other] = std::max(fenced_[other], met(thread, other - base));
  fenced_[thread] = ++now_;
  fenced_barrier_ = barrier_;
  unreleased_ = true;
}

void Ordering::publish() {
  std::vector<std::uint64_t>& released = blocks_.back().released;
  released = fenced_;
  for (std::uint64_t& time : released) time = std::max(time, fenced_barrier_);
  unreleased_ = false;
}

std::size_t Ordering::turn_of(Stamp stamp) const {
  return std::ranges::upper_bound(blocks_, stamp.time(), {}, &BlockRecord::start) -
         blocks_.begin() - 1;
}

bool Ordering::is_acquired(Stamp stamp) const {
  const std::vector<std::uint64_t>& released = blocks_[turn_of(stamp)].released;
  return !released.empty() && stamp.time() < released[stamp.thread()] && stamp.time() < acquired_;
}

std::string Ordering::author(Stamp stamp) const {
  std::string name = "thread " + launch_.block.name(stamp.thread());
  if (stamp.time() < block_start_)
    name += " of block " + launch_.grid.name(launch_.block_at(turn_of(stamp)));
  return name;
}

}  // namespace texc::sim
