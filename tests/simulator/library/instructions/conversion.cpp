// `cvt`, between any two of the integer and float types.

#include <algorithm>
#include <cmath>

#include "instructions/decoders.h"
#include "instructions/float_formats.h"
#include "instructions/lanewise.h"

namespace texc::sim {
namespace {

/// `variant` is 1 where a float is rounded to a whole number.
bool to_whole(const Instruction& instruction) { return instruction.variant != 0; }

u64 greatest(Type type) {
  return ~u64{0} >> (64 - type.bits + (type.kind == Type::Signed ? 1 : 0));
}
std::int64_t least(Type type) {
  return type.kind == Type::Signed ? static_cast<std::int64_t>(~greatest(type)) : 0;
}
bool is_negative(u64 extended, Type type) {
  return type.kind == Type::Signed && extended >> 63 != 0;
}

u64 integer_to_integer(u64 bits, const Instruction& instruction) {
  const Type to = instruction.type;
  const u64 value = instruction.source_type.extend(bits);
  if (!instruction.saturate) return to.extend(value);
  if (is_negative(value, instruction.source_type))
    return std::max(static_cast<std::int64_t>(value), least(to));
  return std::min(value, greatest(to));
}

u64 write_float(double value, const Instruction& instruction) {
  const u64 bits = narrow(instruction.saturate ? saturated(value) : value, instruction.type,
                          instruction.rounding);
  if (!instruction.flush || instruction.type != kF32) return bits;
  return std::bit_cast<u32>(flushed(std::bit_cast<float>(static_cast<u32>(bits))));
}

u64 integer_to_float(u64 bits, const Instruction& instruction) {
  const u64 value = instruction.source_type.extend(bits);
  const bool negative = is_negative(value, instruction.source_type);
  const u64 magnitude = negative ? -value : value;
  const double sign = negative ? -1 : 1;
  if (magnitude >> 53 == 0) return write_float(sign * static_cast<double>(magnitude), instruction);

  // Both parts are exact. A double takes their rounded sum; for a shorter float, the low part
  // shrinks to a sticky bit, so that it is rounded only once.
  const u64 low = magnitude & 0x7ff;
  if (instruction.type != kF64)
    return write_float(sign * static_cast<double>((magnitude - low) | (low != 0 ? 0x800 : 0)),
                       instruction);
  const RoundingScope scope(instruction.rounding);
  const volatile double high = sign * static_cast<double>(magnitude - low);
  const volatile double sum = high + sign * static_cast<double>(low);
  return write_float(sum, instruction);
}

double read_float(u64 bits, const Instruction& instruction) {
  double value = widen(bits, instruction.source_type);
  if (instruction.flush && instruction.source_type == kF32)
    value = flushed(static_cast<float>(value));
  if (!to_whole(instruction)) return value;
  switch (instruction.rounding) {
    case Rounding::Zero: return std::trunc(value);
    case Rounding::Down: return std::floor(value);
    case Rounding::Up: return std::ceil(value);
    default: return std::nearbyint(value);
  }
}

u64 float_to_float(u64 bits, const Instruction& instruction) {
  return write_float(read_float(bits, instruction), instruction);
}

u64 float_to_integer(u64 bits, const Instruction& instruction) {
  const Type to = instruction.type;
  const double value = read_float(bits, instruction);
  // PTX gives zero for a NaN only if neither type has 64 bits.
  if (std::isnan(value))
    return to.bits == 64 || instruction.source_type == kF64 ? to.extend(u64{1} << (to.bits - 1))
                                                            : 0;
  if (value >= static_cast<double>(greatest(to))) return greatest(to);
  if (value <= static_cast<double>(least(to))) return least(to);
  return value < 0 ? static_cast<std::int64_t>(value) : static_cast<u64>(value);
}

template <auto Convert>
void convert(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Operand to = instruction.operands[0];
  const Operand from = instruction.operands[1];
  for (const int lane : Each{lanes})
    warp.set_bits(to, lane, Convert(warp.bits(from, lane), instruction));
}

/// The first source goes to the upper half.
void convert_pair(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for (const int lane : Each{lanes}) {
    const auto half = [&](int index) {
      return float_to_float(warp.bits(instruction.operands[index], lane), instruction);
    };
    warp.set_bits(instruction.operands[0], lane, half(1) << 16 | half(2));
  }
}

template <class To, class From>
To resize(From value) {
  return static_cast<To>(value);
}

/// Index arithmetic is full of these, so they get vector loops.
Handler plain_resize(const Instruction& instruction) {
  if (instruction.saturate || instruction.type.bits < 32 || instruction.source_type.bits < 32)
    return nullptr;
  if (instruction.type.bits == 32)
    return instruction.operands[0].wide ? nullptr : Lanewise<resize<u32, u32>>::execute;
  if (instruction.source_type.bits == 64) return nullptr;
  return instruction.source_type.kind == Type::Signed ? Lanewise<resize<u64, std::int32_t>>::execute
                                                      : Lanewise<resize<u64, u32>>::execute;
}

/// `.rna` rounds to the nearest, and a tie away from zero.
u32 to_tf32(float value) {
  constexpr u32 kHalfOfLastPlace = 0x1000;
  const auto bits = std::bit_cast<u32>(canonical(value));
  return (std::isfinite(value) ? bits + kHalfOfLastPlace : bits) & kTf32Bits;
}

void decode_tf32(Statement& s) {
  s.require(s.take("rna") && s.take("f32"));
  s.require_architecture(80);
  compute<to_tf32>(s);
}

void decode_conversion(Statement& s) {
  if (s.take("tf32")) return decode_tf32(s);
  Instruction& instruction = s.instruction;
  const Type to = s.take_type();
  const Type from = s.take_type();
  s.require((to.is_float() || to.is_integer()) && (from.is_float() || from.is_integer()) &&
            !from.paired);
  if (to.kind == Type::BFloat || from.kind == Type::BFloat || to.paired) {
    const bool in_ampere = from == kF32 ? to.is_float() : to == kF32;
    s.require_architecture(in_ampere ? 80 : 90);
  }
  const std::optional<int> mode = s.take_any({"rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"});
  instruction.type = to.paired ? Type{to.kind, 16} : to;
  instruction.source_type = from;
  instruction.rounding = static_cast<Rounding>(mode.value_or(0) % 4);
  instruction.variant = mode.value_or(0) / 4;
  instruction.flush = s.take("ftz");
  instruction.saturate = s.take("sat");
  s.destination(to, 1, Statement::OrWider);
  s.source(from, 1, Statement::OrWider);

  if (to.paired) {
    s.source(from);
    instruction.execute = convert_pair;
  } else if (from.is_float()) {
    s.require(to.is_float() || to_whole(instruction));
    instruction.execute = to.is_float() ? convert<float_to_float> : convert<float_to_integer>;
  } else if (to.is_float()) {
    s.require(mode && !to_whole(instruction));
    instruction.execute = convert<integer_to_float>;
  } else {
    s.require(!mode);
    const Handler quick = plain_resize(instruction);
    instruction.execute = quick != nullptr ? quick : convert<integer_to_integer>;
  }
}

constexpr Decoder kDecoders[] = {{"cvt", decode_conversion}};

}  // namespace

std::span<const Decoder> conversion_decoders() { return kDecoders; }

}  // namespace texc::sim
