#include "machine/launch.h"

#include "fault.h"
#include "machine/block.h"

namespace texc::sim {

std::string Extent::name(std::uint64_t index) const {
  const auto [x, y, z] = position(index);
  return fmt::format("({}, {}, {})", x, y, z);
}

void run(const Launch& launch, DeviceMemory& memory, Counters& counters) {
  ++counters.launches;
  Block block(launch, memory, counters);
  for (std::uint64_t turn = 0; turn < launch.grid.count(); ++turn) {
    try {
      block.run(launch.block_at(turn));
    } catch (Fault& fault) {
      std::string place = "block " + launch.grid.name(launch.block_at(turn));
      if (fault.thread >= 0) place += ", thread " + launch.block.name(fault.thread);
      fault.cause = place + ": " + fault.cause;
      throw;
    }
  }
}

}  // namespace texc::sim
