// Loads and stores, of scalars and vectors, in every space.

#include <cstring>

#include "instructions/addressing.h"
#include "instructions/decoders.h"
#include "instructions/lanewise.h"
#include "instructions/semantics.h"

namespace texc::sim {
namespace {

void note_if_strong(Warp& warp, const Instruction& instruction, const Request& request) {
  if (request.access < Access::StrongRead) return;
  for (const int lane : Each{request.lanes}) note_strong_access(warp, instruction, request, lane);
  warp.poll();
}

template <class T>
void load(Warp& warp, const Instruction& instruction, Lanes lanes) {
  Payload payload;
  Request request = request_at(warp, instruction, lanes, instruction.operands.back(),
                               instruction.count * sizeof(T));
  note_if_strong(warp, instruction, request);
  if (instruction.count == 4) request.spare_bytes = sizeof(T);
  if (instruction.used_bytes == 0) {
    warp.block().memory.load(request, payload);
  } else {
    warp.block().memory.load_part(request, instruction.used_bytes, payload);
  }
  for (int i = 0; i < instruction.count; ++i) {
    const Operand to = instruction.operands[i];
    for (const int lane : Each{lanes}) {
      T value;
      std::memcpy(&value, &payload[lane][i * sizeof(T)], sizeof(T));
      warp.set_bits(to, lane, static_cast<u64>(value));
    }
  }
}

/// A named parameter of the kernel is the same for all lanes, and every warp loads several.
template <class T>
void load_parameter(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Request request =
      request_at(warp, instruction, only(first(lanes)), instruction.operands[1], sizeof(T));
  T value;
  std::memcpy(&value, warp.block().memory.reach(request, first(lanes)), sizeof(T));
  Row rows[2];
  for (int lane = 0; lane < kWarpSize; ++lane) put(rows, lane, static_cast<u64>(value));
  assign(warp.write(instruction.operands[0]), rows, instruction.operands[0].wide ? 2 : 1, lanes);
}

template <class T>
void store(Warp& warp, const Instruction& instruction, Lanes lanes) {
  Payload payload;
  for (int i = 0; i < instruction.count; ++i) {
    const Row* from = warp.read(instruction.operands[1 + i]);
    for (const int lane : Each{lanes}) {
      const T value = get<T>(from, lane);
      std::memcpy(&payload[lane][i * sizeof(T)], &value, sizeof(T));
    }
  }
  const Request request =
      request_at(warp, instruction, lanes, instruction.operands[0], instruction.count * sizeof(T));
  note_if_strong(warp, instruction, request);
  warp.block().memory.store(request, payload);
}

/// Takes what loads and stores have in common. Returns whether the access is strong.
bool take_modifiers(Statement& s) {
  Instruction& instruction = s.instruction;
  instruction.space = s.take_space();
  instruction.type = s.take_type();
  instruction.count = s.take("v2") ? 2 : s.take("v4") ? 4 : 1;
  s.require(instruction.type != kPredicate &&
            instruction.count * instruction.type.bytes() <= kMaxAccessBytes);
  s.take("weak");
  s.take_any({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  s.take_any({"L1::evict_normal", "L1::evict_first", "L1::evict_last", "L1::no_allocate"});
  s.take_any({"L2::64B", "L2::128B", "L2::256B"});
  return take_semantics(s) || s.take_any({"volatile", "relaxed"});
}

void take_address(Statement& s) {
  // The parameters of calls are kept in local memory.
  if (s.instruction.space == Space::Parameter && s.length() == 1 &&
      s.next()->values[0].space == Space::Local)
    s.instruction.space = Space::Local;
  s.instruction.offset = s.address();
}

void decode_load(Statement& s) {
  Instruction& instruction = s.instruction;
  const bool strong = take_modifiers(s);
  const bool cached = instruction.space == Space::Global && s.take("nc");
  instruction.access = strong ? Access::StrongRead : cached ? Access::CachedRead : Access::Read;
  s.destination(instruction.type, instruction.count, Statement::OrWider);
  take_address(s);
  const bool uniform = instruction.space == Space::Parameter && instruction.count == 1 &&
                       instruction.operands[1].constant;
  const Type bits{instruction.type.kind == Type::Signed ? Type::Signed : Type::Unsigned,
                  instruction.type.bits};
  with_type<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, u16, u32, u64>(
      s, bits, [&]<class T> { instruction.execute = uniform ? load_parameter<T> : load<T>; });
}

void decode_store(Statement& s) {
  Instruction& instruction = s.instruction;
  instruction.access = take_modifiers(s) ? Access::StrongWrite : Access::Write;
  take_address(s);
  s.source(instruction.type, instruction.count, Statement::OrWider);
  with_type<std::uint8_t, u16, u32, u64>(s, {Type::Unsigned, instruction.type.bits},
                                         [&]<class T> { instruction.execute = store<T>; });
}

void decode_prefetch(Statement& s) {
  s.take_space();
  s.take_one({"L1", "L2"});
  s.address();
  s.instruction.execute = [](Warp&, const Instruction&, Lanes) {};
}

constexpr Decoder kDecoders[] = {
    {"ld", decode_load}, {"ldu", decode_load}, {"st", decode_store}, {"prefetch", decode_prefetch}};

}  // namespace

std::span<const Decoder> load_store_decoders() { return kDecoders; }

}  // namespace texc::sim
