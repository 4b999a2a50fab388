// Moves between registers, packing, and the conversion of addresses.

#include "instructions/decoders.h"
#include "instructions/lanewise.h"
#include "machine/request.h"

namespace texc::sim {
namespace {

void move(Warp& warp, const Instruction& instruction, Lanes lanes) {
  assign(warp.write(instruction.operands[0]), warp.read(instruction.operands[1]),
         instruction.type.bits == 64 ? 2 : 1, lanes);
}

// In these two, `type` is that of a part.

void pack(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for (const int lane : Each{lanes}) {
    u64 whole = 0;
    for (int i = 0; i < instruction.count; ++i)
      whole |= instruction.type.extend(warp.bits(instruction.operands[1 + i], lane))
               << i * instruction.type.bits;
    warp.set_bits(instruction.operands[0], lane, whole);
  }
}

void unpack(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for (const int lane : Each{lanes}) {
    const u64 whole = warp.bits(instruction.operands.back(), lane);
    for (int i = 0; i < instruction.count; ++i)
      warp.set_bits(instruction.operands[i], lane,
                    instruction.type.extend(whole >> i * instruction.type.bits));
  }
}

void decode_move(Statement& s) {
  const Type type = s.take_type();
  const int results = s.length(0);
  const int sources = s.length(1);
  const int count = results * sources;
  s.require(count == 1 || (type.kind == Type::Bits && (results == 1 || sources == 1) &&
                           (count == 2 || count == 4)));
  const Type part{type.kind, static_cast<std::uint8_t>(type.bits / count)};
  s.instruction.type = part;
  s.instruction.count = count;
  s.instruction.execute = results > 1 ? unpack : sources > 1 ? pack : move;
  s.destination(results > 1 ? part : type, results);
  s.source(sources > 1 ? part : type, sources);
}

u64 displaced(u64 address, u64 by) { return address + by; }

void decode_address_conversion(Statement& s) {
  const bool from_generic = s.take("to");
  const Space space = s.take_space();
  const Type type = s.take_type();
  s.require(space != Space::Generic && type.bits == 64);
  s.instruction.execute = Lanewise<displaced>::execute;
  s.destination(type);
  s.source(type);
  s.constant(from_generic ? -window(space) : window(space));
}

bool lies_in(u64 address, u32 space) { return space_of(address) == static_cast<Space>(space); }

void decode_space_test(Statement& s) {
  const Space space = s.take_space();
  s.require(space != Space::Generic && space != Space::Constant);
  s.instruction.execute = Lanewise<lies_in>::execute;
  s.destination(kPredicate);
  s.source(type_of<u64>());
  s.constant(static_cast<u64>(space));
}

constexpr Decoder kDecoders[] = {
    {"mov", decode_move}, {"cvta", decode_address_conversion}, {"isspacep", decode_space_test}};

}  // namespace

std::span<const Decoder> move_decoders() { return kDecoders; }

}  // namespace texc::sim
