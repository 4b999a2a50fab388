#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "machine/kernel.h"
#include "simulator/interface.h"

namespace texc::sim {

class DeviceMemory;

using Counters = texc_sim_counters;

/// The size of a grid or a block.
struct Extent {
  std::array<unsigned, 3> axes{};

  std::uint64_t count() const { return std::uint64_t{axes[0]} * axes[1] * axes[2]; }

  std::array<unsigned, 3> position(std::uint64_t index) const {
    return {static_cast<unsigned>(index % axes[0]),
            static_cast<unsigned>(index / axes[0] % axes[1]),
            static_cast<unsigned>(index / axes[0] / axes[1])};
  }

  /// The position of `index`, as in "(3, 0, 0)".
  std::string name(std::uint64_t index) const;
};

struct Launch {
  const Kernel* kernel = nullptr;
  int device = 0;
  Extent grid;
  Extent block;
  std::uint32_t dynamic_shared_bytes = 0;
  std::vector<std::byte> parameters;
  bool reversed = false;  ///< Blocks, warps and the lanes of an atomic run from last to first.
  bool may_read_unwritten = false;
  std::uint64_t watchdog = 0;

  /// The block that is the `turn`th to run.
  std::uint64_t block_at(std::uint64_t turn) const {
    return reversed ? grid.count() - 1 - turn : turn;
  }
};

/// Runs the blocks one after another. The cause of a fault begins with its block and thread.
void run(const Launch& launch, DeviceMemory& memory, Counters& counters);

}  // namespace texc::sim
