#pragma once

#include <cstdint>
#include <vector>

#include "machine/launch.h"
#include "machine/memory.h"
#include "machine/ordering.h"
#include "machine/releases.h"
#include "machine/warp.h"

namespace texc::sim {

/// The place where the blocks of a launch run, one at a time, and what their warps share.
class Block {
 public:
  Block(const Launch& launch, DeviceMemory& device_memory, Counters& counters);

  /// Runs each warp until it stops, over and over, and opens the barriers between.
  void run(std::uint64_t index);

  /// Faults if the block has run more instructions than the watchdog allows.
  void check_watchdog() const {
    if (counters.instructions - instructions_before_ > launch.watchdog) time_out();
  }

  const Launch& launch;
  Counters& counters;
  Ordering ordering;
  ReleaseGraph releases;
  Memory memory;
  /// How many threads brought a true predicate to the coming barrier.
  int votes = 0;

 private:
  [[noreturn]] void time_out() const;
  void pass_barrier();

  std::vector<Warp> warps_;
  /// Warps that need not wait for each other all use the first one's, which stay in the cache.
  std::vector<std::vector<Row>> spare_registers_;
  std::uint64_t instructions_before_ = 0;
};

}  // namespace texc::sim
