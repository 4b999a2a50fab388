// Logic, shifts and bit fields.

#include <algorithm>
#include <bit>

#include "instructions/decoders.h"
#include "instructions/lanewise.h"

namespace texc::sim {
namespace {

template <class T>
T both(T a, T b) {
  return a & b;
}
template <class T>
T either(T a, T b) {
  return a | b;
}
template <class T>
T one_of(T a, T b) {
  return a ^ b;
}
template <class T>
T complement(T a) {
  if constexpr (std::is_same_v<T, bool>) {
    return !a;
  } else {
    return ~a;
  }
}

/// `table` is the truth table, with `a` as the high bit of its index.
u32 look_up(u32 a, u32 b, u32 c, u32 table) {
  u32 result = 0;
  for (int i = 0; i < 8; ++i)
    if ((table >> i & 1) != 0)
      result |= ((i & 4) != 0 ? a : ~a) & ((i & 2) != 0 ? b : ~b) & ((i & 1) != 0 ? c : ~c);
  return result;
}

// A shift by the width or more shifts every bit out.
template <class T>
T shift_left(T a, u32 by) {
  return by < kBits<T> ? static_cast<T>(a << by) : T{0};
}

template <class T>
T shift_right(T a, u32 by) {
  if (std::is_signed_v<T>) by = std::min<u32>(by, kBits<T> - 1);
  return by < kBits<T> ? static_cast<T>(a >> by) : T{0};
}

template <bool Left, bool Clamps>
u32 funnel_shift(u32 low, u32 high, u32 by) {
  const u64 joined = u64{high} << 32 | low;
  by = Clamps ? std::min(by, 32U) : by % 32;
  return static_cast<u32>(Left ? joined << by >> 32 : joined >> by);
}

template <class T>
u32 population(T a) {
  return std::popcount(a);
}
template <class T>
u32 leading_zeros(T a) {
  return std::countl_zero(a);
}

template <class T>
T reversed(T a) {
  T result = 0;
  for (int i = 0; i < kBits<T>; ++i) result = result << 1 | (a >> i & 1);
  return result;
}

/// The highest bit that is not a sign bit, or how far it is from the top.
template <class T, bool FromTop>
u32 highest_bit(T a) {
  if constexpr (std::is_signed_v<T>) a = a < 0 ? ~a : a;
  if (a == 0) return ~0U;
  const int zeros = std::countl_zero(static_cast<std::make_unsigned_t<T>>(a));
  return FromTop ? zeros : kBits<T> - 1 - zeros;
}

template <class T>
T extract_field(T a, u32 position, u32 length) {
  position &= 0xff;
  length = std::min<u32>(length & 0xff, kBits<T>);
  using U = std::make_unsigned_t<T>;
  const auto at_top =
      static_cast<T>(shift_left(static_cast<U>(shift_right(a, position)), kBits<T> - length));
  return shift_right(at_top, kBits<T> - length);
}

template <class T>
T insert_field(T field, T into, u32 position, u32 length) {
  const T mask = shift_left<T>(shift_left<T>(1, length & 0xff) - 1, position & 0xff);
  return (into & ~mask) | (shift_left(field, position & 0xff) & mask);
}

/// Each digit of `selector` picks a byte, or with its top bit set, that byte's sign.
u32 permute(u32 low, u32 high, u32 selector) {
  const u64 bytes = u64{high} << 32 | low;
  u32 result = 0;
  for (int i = 0; i < 4; ++i, selector >>= 4) {
    const auto byte = static_cast<u32>(bytes >> (selector & 7) * 8 & 0xff);
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << i * 8;
  }
  return result;
}

void decode_logic(Statement& s) {
  with_type<bool, u16, u32, u64>(s, s.take_type(), [&]<class T> {
    if (s.opcode() == "and") compute<both<T>>(s);
    if (s.opcode() == "or") compute<either<T>>(s);
    if (s.opcode() == "xor") compute<one_of<T>>(s);
    if (s.opcode() == "not") compute<complement<T>>(s);
  });
}

void decode_funnel_shift(Statement& s) {
  const bool left = s.take_one({"r", "l"}) == 1;
  const bool clamps = s.take_one({"wrap", "clamp"}) == 1;
  s.require(s.take("b32"));
  if (left) {
    clamps ? compute<funnel_shift<true, true>>(s) : compute<funnel_shift<true, false>>(s);
  } else {
    clamps ? compute<funnel_shift<false, true>>(s) : compute<funnel_shift<false, false>>(s);
  }
}

void decode_on_words(Statement& s) {
  with_type<u32, u64>(s, s.take_type(), [&]<class T> {
    if (s.opcode() == "popc") compute<population<T>>(s);
    if (s.opcode() == "clz") compute<leading_zeros<T>>(s);
    if (s.opcode() == "brev") compute<reversed<T>>(s);
    if (s.opcode() == "bfi") compute<insert_field<T>>(s);
  });
}

void decode_with_sign(Statement& s) {
  with_type<std::int32_t, std::int64_t, u32, u64>(s, s.take_type(), [&]<class T> {
    if (s.opcode() == "bfe") return compute<extract_field<T>>(s);
    s.take("shiftamt") ? compute<highest_bit<T, true>>(s) : compute<highest_bit<T, false>>(s);
  });
}

template <auto F>
void decode_b32(Statement& s) {
  s.require(s.take("b32"));
  compute<F>(s);
}

constexpr Decoder kDecoders[] = {
    {"and", decode_logic},
    {"or", decode_logic},
    {"xor", decode_logic},
    {"not", decode_logic},
    {"lop3", decode_b32<look_up>},
    {"shl",
     [](Statement& s) {
       with_width(s, s.take_type(), [&]<class T> { compute<shift_left<T>>(s); });
     }},
    {"shr",
     [](Statement& s) {
       with_integer(s, s.take_type(), [&]<class T> { compute<shift_right<T>>(s); });
     }},
    {"shf", decode_funnel_shift},
    {"popc", decode_on_words},
    {"clz", decode_on_words},
    {"brev", decode_on_words},
    {"bfi", decode_on_words},
    {"bfe", decode_with_sign},
    {"bfind", decode_with_sign},
    {"prmt", decode_b32<permute>},
};

}  // namespace

std::span<const Decoder> bit_decoders() { return kDecoders; }

}  // namespace texc::sim
