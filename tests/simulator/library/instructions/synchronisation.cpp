// Barriers and fences, and the ways in which a thread sleeps or ends.

#include "fault.h"
#include "instructions/decoders.h"
#include "instructions/lanewise.h"
#include "instructions/semantics.h"
#include "machine/block.h"

namespace texc::sim {
namespace {

void warp_barrier(Warp& warp, const Instruction&, Lanes lanes) {
  warp.block().ordering.warp_barrier(warp.thread(0) / kWarpSize, lanes);
}

enum Tally : std::uint8_t { Count, All, Any };

/// Runs once the barrier has opened and the block has counted the votes in operand 1.
void give_tally(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const u64 votes = warp.block().votes;
  const u64 results[] = {votes, votes == warp.block().launch.block.count() ? 1U : 0U,
                         votes != 0 ? 1U : 0U};
  for (const int lane : Each{lanes})
    warp.set_bits(instruction.operands[0], lane, results[instruction.variant]);
}

void decode_barrier(Statement& s) {
  Instruction& instruction = s.instruction;
  if (s.take("warp")) {
    s.require(s.take("sync"));
    instruction.flow = Flow::Collective;
    instruction.execute = warp_barrier;
    return s.source(kB32);
  }
  s.take("cta");
  s.take("aligned");
  instruction.flow = Flow::Barrier;
  if (s.take_one({"sync", "red"}) == 1) {
    instruction.execute = give_tally;
    instruction.variant = s.take_one({"popc", "and", "or"});
    const Type type = s.take_type();
    s.require(type == (instruction.variant == Count ? type_of<u32>() : kPredicate));
    s.destination(type);
  }
  // Every barrier is for the whole block, so its number makes no difference.
  s.require(s.literal() < 16);
  if (instruction.execute != nullptr) s.condition();
}

void fence(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for (const int lane : Each{lanes})
    warp.block().releases.fence(warp.thread(lane), instruction.variant);
}

void decode_fence(Statement& s) {
  s.take(s.opcode() == "membar" ? "gl" : "sc");
  if (!take_semantics(s)) s.instruction.variant |= Releases | Acquires;
  s.instruction.execute = fence;
}

void decode_sleep(Statement& s) {
  s.source(s.take_type());
  s.instruction.execute = [](Warp& warp, const Instruction&, Lanes) { warp.poll(); };
}

void trap(Warp& warp, const Instruction&, Lanes lanes) {
  fail_in_thread(warp.thread(first(lanes)), Result::LaunchFailed, "the kernel has trapped");
}

constexpr Decoder kDecoders[] = {
    {"bar", decode_barrier},
    {"barrier", decode_barrier},
    {"membar", decode_fence},
    {"fence", decode_fence},
    {"nanosleep", decode_sleep},
    {"trap", [](Statement& s) { s.instruction.execute = trap; }},
    {"exit", [](Statement& s) { s.instruction.flow = Flow::Exit; }},
};

}  // namespace

std::span<const Decoder> synchronisation_decoders() { return kDecoders; }

}  // namespace texc::sim
