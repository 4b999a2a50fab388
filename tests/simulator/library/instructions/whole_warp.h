#pragma once

// Instructions with `.sync.aligned`, which all 32 lanes must run together and from the same place.

#include <string_view>

#include "fault.h"
#include "machine/warp.h"
#include "ptx/statement.h"

namespace texc::sim {

/// Call it after the operands are taken, as it adds the last one.
inline void decode_whole_warp(Statement& s) {
  s.require(s.take("sync") && s.take("aligned"));
  s.instruction.flow = Flow::Collective;
  s.constant(kAllLanes);
}

inline void require_whole_warp(const Warp& warp, const Instruction& instruction, Lanes lanes,
                               std::string_view opcode) {
  for (int lane = 0; lane < kWarpSize; ++lane) {
    if (!has(lanes, lane) || &warp.reached(lane) != &instruction)
      fail_in_thread(warp.thread(first(lanes)), Result::IllegalInstruction,
                     "divergent warp: lane {} does not run this {}", lane, opcode);
  }
}

}  // namespace texc::sim
