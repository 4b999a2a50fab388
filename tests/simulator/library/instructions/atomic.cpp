// `atom` and `red`.

#include <cstring>

#include "instructions/addressing.h"
#include "instructions/decoders.h"
#include "instructions/float_formats.h"
#include "instructions/lanewise.h"
#include "instructions/semantics.h"
#include "machine/traffic.h"

namespace texc::sim {
namespace {

struct Inputs {
  u64 old;
  u64 b;
  u64 c;
  Type type;
  Space space;
};

bool is_less(u64 a, u64 b, Type type) {
  return type.kind == Type::Signed ? static_cast<std::int64_t>(a) < static_cast<std::int64_t>(b)
                                   : a < b;
}

u64 add_floats(const Inputs& in) {
  if (in.type.paired) {
    const Type half{in.type.kind, 16};
    const auto sum = [&](int shift) {
      return narrow(widen(in.old >> shift & 0xffff, half) + widen(in.b >> shift & 0xffff, half),
                    half)
             << shift;
    };
    return sum(0) | sum(16);
  }
  // In global memory, single precision flushes subnormals.
  const auto flush = [&](double x) {
    return in.type == kF32 && in.space == Space::Global ? flushed(static_cast<float>(x)) : x;
  };
  return narrow(flush(flush(widen(in.old, in.type)) + flush(widen(in.b, in.type))), in.type);
}

u64 add(const Inputs& in) { return in.type.is_float() ? add_floats(in) : in.old + in.b; }
u64 minimum(const Inputs& in) { return is_less(in.b, in.old, in.type) ? in.b : in.old; }
u64 maximum(const Inputs& in) { return is_less(in.old, in.b, in.type) ? in.b : in.old; }
u64 both(const Inputs& in) { return in.old & in.b; }
u64 either(const Inputs& in) { return in.old | in.b; }
u64 one_of(const Inputs& in) { return in.old ^ in.b; }
u64 increment(const Inputs& in) { return in.old >= in.b ? 0 : in.old + 1; }
u64 decrement(const Inputs& in) { return in.old == 0 || in.old > in.b ? in.b : in.old - 1; }
u64 exchange(const Inputs& in) { return in.b; }
u64 compare_and_swap(const Inputs& in) { return in.old == in.b ? in.c : in.old; }

template <auto Combine>
void update(Warp& warp, const Instruction& instruction, Lanes lanes) {
  Block& block = warp.block();
  const Type type = instruction.type;
  const Request request =
      request_at(warp, instruction, lanes, instruction.operands[1], type.bytes());
  warp.poll();
  for (int turn = 0; turn < kWarpSize; ++turn) {
    const int lane = block.launch.reversed ? kWarpSize - 1 - turn : turn;
    if (!has(lanes, lane)) continue;
    note_strong_access(warp, instruction, request, lane, /*atomic=*/true);
    std::byte* bytes = block.memory.reach(request, lane);
    u64 old = 0;
    std::memcpy(&old, bytes, type.bytes());
    const u64 result = Combine(
        {type.extend(old), type.extend(warp.bits(instruction.operands[2], lane)),
         warp.bits(instruction.operands.back(), lane), type, space_of(request.addresses[lane])});
    block.memory.check_overhang(request, lane, type.extend(old) ^ type.extend(result));
    std::memcpy(bytes, &result, type.bytes());
    warp.set_bits(instruction.operands[0], lane, old);
  }
  count_traffic(request, block.counters);
}

void decode_atomic(Statement& s) {
  Instruction& instruction = s.instruction;
  constexpr Handler kHandlers[] = {
      update<add>,      update<minimum>,         update<maximum>,   update<both>,
      update<either>,   update<one_of>,          update<increment>, update<decrement>,
      update<exchange>, update<compare_and_swap>};
  instruction.execute =
      kHandlers[s.take_one({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"})];
  const bool swaps = instruction.execute == update<compare_and_swap>;
  instruction.access = swaps                                     ? Access::CompareAndSwap
                       : instruction.execute == update<exchange> ? Access::StrongWrite
                                                                 : Access::Update;
  instruction.space = s.take_space();
  if (!take_semantics(s)) s.take("relaxed");

  const Type type = instruction.type = s.take_type();
  s.require(type.is_float() ? instruction.execute == update<add> : type.bits >= (swaps ? 16 : 32));
  if (type.is_float() && type != kF32 && type != kF64) s.require(s.take("noftz"));
  if (type.kind == Type::BFloat) s.require_architecture(90);
  s.opcode() == "atom" ? s.destination(type) : s.discard();
  instruction.offset = s.address();
  s.source(type);
  if (swaps) s.source(type);
}

constexpr Decoder kDecoders[] = {{"atom", decode_atomic}, {"red", decode_atomic}};

}  // namespace

std::span<const Decoder> atomic_decoders() { return kDecoders; }

}  // namespace texc::sim
