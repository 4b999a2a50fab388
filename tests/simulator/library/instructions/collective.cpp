// Shuffles, votes, matches and reductions within a warp. None of them orders memory.

#include <algorithm>

#include "fault.h"
#include "instructions/decoders.h"
#include "instructions/lanewise.h"

namespace texc::sim {
namespace {

PerLane<u64> gather(const Warp& warp, const Instruction& instruction, Lanes lanes, int index) {
  PerLane<u64> values{};
  for (const int lane : Each{lanes})
    values[lane] = instruction.type.extend(warp.bits(warp.reached(lane).operands[index], lane));
  return values;
}

void give(Warp& warp, int lane, int index, u64 value) {
  warp.set_bits(warp.reached(lane).operands[index], lane, value);
}

enum Shuffle : std::uint8_t { Up, Down, Butterfly, Index };

void shuffle(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const PerLane<u64> values = gather(warp, instruction, lanes, 2);
  const PerLane<u64> steps = gather(warp, instruction, lanes, 3);
  const PerLane<u64> limits = gather(warp, instruction, lanes, 4);
  for (const int lane : Each{lanes}) {
    const auto step = static_cast<int>(steps[lane] & 31);
    const auto segment = static_cast<int>(limits[lane] >> 8 & 31);
    const int bound = (lane & segment) | (static_cast<int>(limits[lane] & 31) & ~segment);
    const int choices[] = {lane - step, lane + step, lane ^ step,
                           (lane & segment) | (step & ~segment)};
    const int wanted = choices[instruction.variant];
    const bool in_range = instruction.variant == Up ? wanted >= bound : wanted <= bound;
    const int source = in_range ? wanted : lane;
    if (!has(lanes, source)) {
      fail_in_thread(warp.thread(lane), Result::IllegalInstruction,
                     "shuffle from the inactive lane {}; the lanes that take part are {:#010x}",
                     source, lanes);
    }
    give(warp, lane, 0, values[source]);
    give(warp, lane, 1, in_range ? 1 : 0);
  }
}

void vote(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const PerLane<u64> votes = gather(warp, instruction, lanes, 1);
  Lanes ayes = 0;
  for (const int lane : Each{lanes})
    if ((votes[lane] != 0) != warp.reached(lane).operands[1].negated) ayes |= only(lane);
  const bool verdicts[] = {ayes == lanes, ayes != 0, ayes == lanes || ayes == 0};
  const u64 result =
      instruction.type == kPredicate ? (verdicts[instruction.variant] ? 1 : 0) : ayes;
  for (const int lane : Each{lanes}) give(warp, lane, 0, result);
}

/// `variant` is 1 for `match.all`.
void match(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const PerLane<u64> values = gather(warp, instruction, lanes, 2);
  for (const int lane : Each{lanes}) {
    Lanes alike = 0;
    for (const int other : Each{lanes})
      if (values[other] == values[lane]) alike |= only(other);
    give(warp, lane, 0, instruction.variant == 0 || alike == lanes ? alike : 0);
    give(warp, lane, 1, alike == lanes ? 1 : 0);
  }
}

void reduce(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const PerLane<u64> values = gather(warp, instruction, lanes, 1);
  auto total = static_cast<std::int64_t>(values[first(lanes)]);
  for (const int lane : Each{lanes & (lanes - 1)}) {
    const auto value = static_cast<std::int64_t>(values[lane]);
    const std::int64_t results[] = {total + value, std::min(total, value), std::max(total, value),
                                    total & value, total | value,          total ^ value};
    total = results[instruction.variant];
  }
  for (const int lane : Each{lanes}) give(warp, lane, 0, total);
}

Type begin(Statement& s, Handler handler, std::initializer_list<std::string_view> variants) {
  s.require(s.take("sync"));
  s.instruction.flow = Flow::Collective;
  s.instruction.execute = handler;
  s.instruction.variant = s.take_one(variants);
  return s.instruction.type = s.take_type();
}

void decode_shuffle(Statement& s) {
  s.require(begin(s, shuffle, {"up", "down", "bfly", "idx"}) == kB32);
  s.destination_and_predicate(kB32);
  for (int i = 0; i < 4; ++i) s.source(kB32);
}

void decode_vote(Statement& s) {
  const Type type = begin(s, vote, {"all", "any", "uni", "ballot"});
  s.require(type == (s.instruction.variant == 3 ? kB32 : kPredicate));
  s.destination(type);
  s.condition();
  s.source(kB32);
}

void decode_match(Statement& s) {
  const Type type = begin(s, match, {"any", "all"});
  s.destination_and_predicate(kB32);
  s.source(type);
  s.source(kB32);
}

void decode_reduce(Statement& s) {
  s.require_architecture(80);
  const Type type = begin(s, reduce, {"add", "min", "max", "and", "or", "xor"});
  s.require(type.bits == 32 && !type.is_float());
  s.destination(type);
  s.source(type);
  s.source(kB32);
}

void decode_active_mask(Statement& s) {
  s.require(s.take("b32"));
  s.destination(kB32);
  s.instruction.execute = [](Warp& warp, const Instruction& instruction, Lanes lanes) {
    for (const int lane : Each{lanes}) warp.set_bits(instruction.operands[0], lane, lanes);
  };
}

constexpr Decoder kDecoders[] = {{"shfl", decode_shuffle},
                                 {"vote", decode_vote},
                                 {"match", decode_match},
                                 {"redux", decode_reduce},
                                 {"activemask", decode_active_mask}};

}  // namespace

std::span<const Decoder> collective_decoders() { return kDecoders; }

}  // namespace texc::sim
