#include "machine/block.h"

#include <algorithm>

#include "fault.h"

namespace texc::sim {

Block::Block(const Launch& launch, DeviceMemory& device_memory, Counters& counters)
    : launch(launch),
      counters(counters),
      ordering(launch),
      releases(ordering),
      memory(launch, device_memory, ordering, releases, counters) {
  const auto threads = static_cast<int>(launch.block.count());
  for (int thread = 0; thread < threads; thread += kWarpSize)
    warps_.emplace_back(*this, thread, std::min(kWarpSize, threads - thread));
  if (launch.reversed) std::ranges::reverse(warps_);
}

void Block::run(std::uint64_t index) {
  instructions_before_ = counters.instructions;
  ordering.begin_block();
  releases.begin_block();
  for (Warp& warp : warps_) warp.start(index);
  for (;;) {
    bool yielded = false;
    for (Warp& warp : warps_) yielded |= warp.run(spare_registers_);
    if (yielded) continue;
    if (std::ranges::all_of(warps_, &Warp::finished)) return;
    pass_barrier();
  }
}

void Block::pass_barrier() {
  const Instruction* barrier = nullptr;
  for (const Warp& warp : warps_) {
    warp.check_not_stuck();
    if (barrier == nullptr) barrier = warp.barrier();
  }
  for (const Warp& warp : warps_) warp.check_all_at(*barrier);

  ++counters.barriers;
  ordering.barrier();
  votes = 0;
  if (barrier->execute != nullptr)
    for (Warp& warp : warps_)
      votes += std::popcount(warp.predicate(barrier->operands[1]) & warp.lanes());
  for (Warp& warp : warps_) warp.leave_barrier();
}

void Block::time_out() const {
  fail(Result::LaunchTimeout,
       "the block has run over {} instructions (TEXC_SIM_WATCHDOG); it loops for ever, or waits "
       "for a block that has not begun",
       launch.watchdog);
}

}  // namespace texc::sim
