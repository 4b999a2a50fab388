// `cp.async`. The bytes move at once, but any access to them faults until their thread has waited.

#include <algorithm>

#include "fault.h"
#include "instructions/addressing.h"
#include "instructions/decoders.h"
#include "instructions/lanewise.h"
#include "machine/traffic.h"

namespace texc::sim {
namespace {

enum Operands : std::uint8_t { To, From, FromOffset, SourceBytes };

/// Reads the first bytes of a lane's source, and leaves the rest zero.
void load_part(Memory& memory, Request request, int lane, int bytes, Payload& payload) {
  if (bytes != 0 && request.addresses[lane] % request.bytes != 0) memory.reach(request, lane);
  request.bytes = 1;
  for (int i = 0; i < bytes; ++i, ++request.addresses[lane])
    payload[lane][i] = *memory.reach(request, lane);
}

/// `variant` is 1 where the last operand is a predicate that asks for zeros alone.
void copy(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const int size = instruction.count;
  Memory& memory = warp.block().memory;
  Request write = request_at(warp, instruction, lanes, instruction.operands[To], size);
  write.in_flight = true;
  Request read{Space::Global, Access::Read, size, warp.thread(0), instruction.line, 0, {}};
  Payload payload{};
  for (const int lane : Each{lanes}) {
    const auto operand = [&](int index) { return warp.bits(instruction.operands[index], lane); };
    read.addresses[lane] = operand(From) + operand(FromOffset);
    const u64 bytes = instruction.variant == 0    ? operand(SourceBytes)
                      : operand(SourceBytes) != 0 ? 0
                                                  : size;
    if (bytes > static_cast<u64>(size))
      fail_in_thread(warp.thread(lane), Result::IllegalInstruction,
                     "a cp.async of {} bytes is to read {}", size, bytes);
    if (bytes != 0) read.lanes |= only(lane);
    if (bytes == static_cast<u64>(size)) {
      std::copy_n(memory.reach(read, lane), size, payload[lane].begin());
    } else {
      load_part(memory, read, lane, static_cast<int>(bytes), payload);
    }
    warp.pending_copies.push_back({write.addresses[lane], size, lane, warp.committed_groups[lane]});
  }
  count_traffic(read, warp.block().counters);
  memory.store(write, payload);
}

void commit(Warp& warp, const Instruction&, Lanes lanes) {
  for (const int lane : Each{lanes}) ++warp.committed_groups[lane];
}

/// `offset` is how many of the latest groups may stay in flight.
void wait(Warp& warp, const Instruction& instruction, Lanes lanes) {
  std::erase_if(warp.pending_copies, [&](const PendingCopy& pending) {
    const bool lands = has(lanes, pending.lane) &&
                       pending.group + instruction.offset < warp.committed_groups[pending.lane];
    if (lands)
      warp.block().memory.finish_copy(pending.address, pending.bytes, warp.thread(pending.lane));
    return lands;
  });
}

void wait_for_all(Warp& warp, const Instruction& instruction, Lanes lanes) {
  commit(warp, instruction, lanes);
  wait(warp, instruction, lanes);
}

void decode_copy(Statement& s) {
  Instruction& instruction = s.instruction;
  const bool bypasses_l1 = s.take_one({"ca", "cg"}) == 1;
  s.require(s.take_space() == Space::Shared && s.take("global"));
  s.take_any({"L2::64B", "L2::128B", "L2::256B"});
  instruction.execute = copy;
  instruction.space = Space::Shared;
  instruction.access = Access::Write;
  instruction.offset = s.address();
  s.constant(s.address());
  const u64 size = s.literal();
  s.require(size == 16 || (!bypasses_l1 && (size == 4 || size == 8)));
  instruction.count = size;
  if (s.next() == nullptr) return s.constant(size);
  instruction.variant = s.next()->values[0].register_bits == 1 ? 1 : 0;
  s.source(instruction.variant != 0 ? kPredicate : kB32);
}

void decode_async(Statement& s) {
  s.require(s.take("async"));
  s.require_architecture(80);
  if (s.take("commit_group")) {
    s.instruction.execute = commit;
  } else if (s.take("wait_group")) {
    s.instruction.execute = wait;
    s.instruction.offset = static_cast<std::int64_t>(s.literal());
  } else if (s.take("wait_all")) {
    s.instruction.execute = wait_for_all;
  } else {
    decode_copy(s);
  }
}

constexpr Decoder kDecoders[] = {{"cp", decode_async}};

}  // namespace

std::span<const Decoder> async_copy_decoders() { return kDecoders; }

}  // namespace texc::sim
