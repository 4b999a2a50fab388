// Integer arithmetic. Everything wraps.

#include <algorithm>

#include "instructions/decoders.h"
#include "instructions/lanewise.h"

namespace texc::sim {
namespace {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

/// The type with twice the bits of `T`, and its sign.
template <class T>
using Wide = std::conditional_t<
    std::is_signed_v<T>,
    std::conditional_t<sizeof(T) == 2, std::int32_t,
                       std::conditional_t<sizeof(T) == 4, std::int64_t, Int128>>,
    std::conditional_t<sizeof(T) == 2, u32, std::conditional_t<sizeof(T) == 4, u64, Uint128>>>;

/// The type in which C++ computes with `T` and wraps.
template <class T>
using Wrapping = std::conditional_t<sizeof(T) == 8, u64, u32>;

template <class T>
T add(T a, T b) {
  return static_cast<T>(Wrapping<T>(a) + Wrapping<T>(b));
}
template <class T>
T subtract(T a, T b) {
  return static_cast<T>(Wrapping<T>(a) - Wrapping<T>(b));
}
template <class T>
T negate(T a) {
  return subtract<T>(0, a);
}
template <class T>
T absolute(T a) {
  return a < 0 ? negate(a) : a;
}
template <class T>
T minimum(T a, T b) {
  return std::min(a, b);
}
template <class T>
T maximum(T a, T b) {
  return std::max(a, b);
}

template <class T>
T product_low(T a, T b) {
  return static_cast<T>(Wrapping<T>(a) * Wrapping<T>(b));
}
template <class T>
Wide<T> product_wide(T a, T b) {
  return Wide<T>{a} * Wide<T>{b};
}
template <class T>
T product_high(T a, T b) {
  return static_cast<T>(product_wide(a, b) >> kBits<T>);
}

template <auto Product, class T, class R>
R multiply_add(T a, T b, R c) {
  return add<R>(Product(a, b), c);
}

// Division by zero is no fault, as a compiler may compute it and not use it. It gives all ones.
template <class T>
T quotient(T a, T b) {
  if (b == 0) return static_cast<T>(-1);
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? negate(a) : static_cast<T>(a / b);
}

template <class T>
T remainder(T a, T b) {
  if (b == 0) return static_cast<T>(-1);
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? T{0} : static_cast<T>(a % b);
}

/// The bits of `variant` for the instructions of a carry chain.
enum Chain : std::uint8_t { CarryIn = 1, CarryOut = 2, Subtracts = 4, Low = 8, High = 16 };

template <class T>
void chain(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto has_flag = [&](int flags) { return (instruction.variant & flags) != 0; };
  Row& carry = *warp.write({.row = Carry});
  for (const int lane : Each{lanes}) {
    const auto source = [&](int index) {
      return get<T>(warp.read(instruction.operands[index]), lane);
    };
    T a = source(1);
    T b = source(2);
    if (has_flag(Low | High)) {
      a = has_flag(Low) ? product_low(a, b) : product_high(a, b);
      b = source(3);
    }
    using U = std::make_unsigned_t<T>;
    const Uint128 right = Uint128{static_cast<U>(b)} + (has_flag(CarryIn) ? carry[lane] : 0);
    const Uint128 total =
        has_flag(Subtracts) ? static_cast<U>(a) - right : static_cast<U>(a) + right;
    put(warp.write(instruction.operands[0]), lane, static_cast<U>(total));
    if (has_flag(CarryOut)) carry[lane] = static_cast<u32>(total >> kBits<T>) & 1;
  }
}

/// Decodes the statement if it takes or gives a carry.
bool decode_chain(Statement& s) {
  const bool in = s.opcode().ends_with('c');
  const bool out = s.take("cc");
  if (!in && !out) return false;
  const bool multiplies = s.opcode().starts_with("mad");
  int flags =
      (in ? CarryIn : 0) | (out ? CarryOut : 0) | (s.opcode().starts_with("sub") ? Subtracts : 0);
  if (multiplies) flags |= s.take_one({"lo", "hi"}) == 0 ? Low : High;
  s.instruction.variant = flags;
  const Type type = s.take_type();
  with_type<std::int32_t, std::int64_t, u32, u64>(
      s, type, [&]<class T> { s.instruction.execute = chain<T>; });
  s.destination(type);
  for (int i = 0; i < (multiplies ? 3 : 2); ++i) s.source(type);
  return true;
}

void decode_add(Statement& s) {
  if (!decode_chain(s)) with_width(s, s.take_type(), [&]<class T> { compute<add<T>>(s); });
}

void decode_subtract(Statement& s) {
  if (!decode_chain(s)) with_width(s, s.take_type(), [&]<class T> { compute<subtract<T>>(s); });
}

void decode_product(Statement& s) {
  const bool adds = s.opcode() != "mul";
  if (adds && decode_chain(s)) return;
  const auto use = [&]<auto Product, class T> {
    using R = decltype(Product(T{}, T{}));
    adds ? compute<multiply_add<Product, T, R>>(s) : compute<Product>(s);
  };
  const int part = s.take_one({"lo", "hi", "wide"});
  const Type type = s.take_type();
  if (part == 0) {
    with_width(s, type, [&]<class T> { use.template operator()<product_low<T>, T>(); });
  } else if (part == 1) {
    with_integer(s, type, [&]<class T> { use.template operator()<product_high<T>, T>(); });
  } else {
    with_type<std::int16_t, std::int32_t, u16, u32>(
        s, type, [&]<class T> { use.template operator()<product_wide<T>, T>(); });
  }
}

void decode_absolute(Statement& s) {
  with_type<std::int16_t, std::int32_t, std::int64_t>(s, s.take_type(),
                                                      [&]<class T> { compute<absolute<T>>(s); });
}

/// The `Count` parts of `a` times the bytes of `b` from `First` on, plus `c`.
template <class A, class B, int Count, int First>
u32 dot_product(A a, B b, u32 c) {
  const auto part = []<class T>(T whole, int bits, int index) {
    return static_cast<u32>(static_cast<T>(static_cast<u32>(whole) << (32 - bits * (index + 1))) >>
                            (32 - bits));
  };
  for (int i = 0; i < Count; ++i) c += part(a, 32 / Count, i) * part(b, 8, First + i);
  return c;
}

template <int Count, int First>
void decode_dot_product(Statement& s) {
  with_type<std::int32_t, u32>(s, s.take_type(), [&]<class A> {
    with_type<std::int32_t, u32>(s, s.take_type(),
                                 [&]<class B> { compute<dot_product<A, B, Count, First>>(s); });
  });
}

constexpr Decoder kDecoders[] = {
    {"add", decode_add},
    {"addc", decode_add},
    {"sub", decode_subtract},
    {"subc", decode_subtract},
    {"mul", decode_product},
    {"mad", decode_product},
    {"madc", decode_product},
    {"dp4a", decode_dot_product<4, 0>},
    {"dp2a",
     [](Statement& s) {
       s.take_one({"lo", "hi"}) == 0 ? decode_dot_product<2, 0>(s) : decode_dot_product<2, 2>(s);
     }},
    {"abs", decode_absolute},
    {"neg",
     [](Statement& s) { with_width(s, s.take_type(), [&]<class T> { compute<negate<T>>(s); }); }},
    {"div",
     [](Statement& s) {
       with_integer(s, s.take_type(), [&]<class T> { compute<quotient<T>>(s); });
     }},
    {"rem",
     [](Statement& s) {
       with_integer(s, s.take_type(), [&]<class T> { compute<remainder<T>>(s); });
     }},
    {"min",
     [](Statement& s) {
       with_integer(s, s.take_type(), [&]<class T> { compute<minimum<T>>(s); });
     }},
    {"max",
     [](Statement& s) {
       with_integer(s, s.take_type(), [&]<class T> { compute<maximum<T>>(s); });
     }},
};

}  // namespace

std::span<const Decoder> integer_decoders() { return kDecoders; }

}  // namespace texc::sim
