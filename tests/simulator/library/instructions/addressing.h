#pragma once

#include <cstdint>

#include "machine/block.h"
#include "machine/request.h"

namespace texc::sim {

/// The generic address that `[base + offset]` in `space` is for a lane.
inline std::uint64_t address_of(const Warp& warp, Space space, Operand base, std::int64_t offset,
                                int lane) {
  const std::uint64_t sum = warp.bits(base, lane) + offset;
  return window(space) + (base.wide ? sum : static_cast<std::uint32_t>(sum));
}

/// A request in the instruction's space, at its offset from `base`.
inline Request request_at(const Warp& warp, const Instruction& instruction, Lanes lanes,
                          Operand base, int bytes) {
  Request request;
  request.space = instruction.space;
  request.access = instruction.access;
  request.bytes = bytes;
  request.first_thread = warp.thread(0);
  request.line = instruction.line;
  request.lanes = lanes;
  for (int lane = 0; lane < kWarpSize; ++lane)
    request.addresses[lane] = address_of(warp, instruction.space, base, instruction.offset, lane);
  return request;
}

/// Tells the launch of one lane's strong access, before it is made. An atomic reads and writes.
inline void note_strong_access(Warp& warp, const Instruction& instruction, const Request& request,
                               int lane, bool atomic = false) {
  ReleaseGraph& releases = warp.block().releases;
  const std::uint64_t address = request.addresses[lane];
  if (atomic || reads(request.access))
    releases.read(warp.thread(lane), address, instruction.variant);
  if (writes(request.access))
    releases.write(warp.thread(lane), address, instruction.variant, atomic);
}

}  // namespace texc::sim
