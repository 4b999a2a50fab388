// The operators of the language. They also serve the compiler, on scalars and vectors alike.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "base/diagnostics.h"
#include "base/float_mode.h"
#include "ir/integer_ops.h"
#include "ir/node.h"
#include "ir/typing.h"
#include "texc/maths.h"

namespace texc {

using namespace ir;

namespace {

/// An integer literal is exact, so a result that no type holds is an error.
Expr fold_integer_literals(Op op, const Expr& a, const Expr& b) {
  constexpr Wide past_last_bit = 64;
  const Wide x = widened(a.dtype(), a->value);
  const Wide y = widened(b.dtype(), b->value);
  const Wide power = Wide{1} << std::clamp<Wide>(y, 0, past_last_bit);
  Wide exact = 0;
  bool overflows = false;
  switch (op) {
    case Op::Add: exact = x + y; break;
    case Op::Sub: exact = x - y; break;
    case Op::Mul: overflows = __builtin_mul_overflow(x, y, &exact); break;
    case Op::Shl: overflows = __builtin_mul_overflow(x, power, &exact); break;
    case Op::Shr: exact = floor_quotient(x, power); break;
    case Op::FloorDiv: exact = floor_quotient(x, y); break;
    default: exact = y == 0 ? 0 : x - floor_quotient(x, y) * y;
  }
  if (overflows || exact < std::numeric_limits<std::int64_t>::min() ||
      exact > std::numeric_limits<std::uint64_t>::max()) {
    throw Error("this arithmetic on literals gives a number that does not fit any integer type",
                "for a float, write 10.0 in place of 10; to wrap around, write int64(10)");
  }
  return exact < 0 ? Expr(static_cast<std::int64_t>(exact))
                   : Expr(static_cast<std::uint64_t>(exact));
}

/// Arithmetic on two literals gives a literal, as it does in C++ and Python source.
std::optional<Expr> fold_literals(Op op, const Expr& a, const Expr& b) {
  if (!is_literal(a) || !is_literal(b)) return std::nullopt;
  if (is_integer(a.dtype()) && is_integer(b.dtype()))
    return op == Op::Div ? std::nullopt : std::optional(fold_integer_literals(op, a, b));
  const FloatModeScope standard;
  switch (op) {
    case Op::Add: return Expr(number_in(a) + number_in(b));
    case Op::Sub: return Expr(number_in(a) - number_in(b));
    case Op::Mul: return Expr(number_in(a) * number_in(b));
    case Op::Div: return Expr(number_in(a) / number_in(b));
    default: return std::nullopt;
  }
}

/// A constant beside a vector stands for that number in each lane.
Expr binary(Op op, DType result, Expr a, Expr b) {
  const int lanes = std::max(a->type.lanes, b->type.lanes);
  for (Expr* operand : {&a, &b}) {
    if (!is_const(*operand) || (*operand)->type.lanes == lanes) continue;
    *operand = make(Op::Const, {operand->dtype(), lanes}, {}, (*operand)->value);
  }
  return make(op, {result, lanes}, {std::move(a), std::move(b)});
}

/// Python's `x % y`, which has the sign of `y` even where it is zero.
Expr float_remainder(const Expr& x, const Expr& y) {
  const Expr rest = fmod(x, y);
  // Either sum is +0 for both zeros. A constant would lose the slope.
  const Expr zero = select(y < 0, -(0 - rest), rest + 0);
  return select(rest == 0, zero, select((rest < 0) != (y < 0), rest + y, rest));
}

/// Python's `x // y`: the floor of the exact quotient. The rounded one may be a whole number that
/// is just too high, as in `1 / 0.1`, and then would not agree with the remainder.
Expr float_quotient(const Expr& x, const Expr& y) {
  if (x.dtype() != Float64) {
    // In float64 the quotient of narrower floats is never rounded up to a whole number that their
    // own type can tell from the one below. This needs no `fmod`, which is slow.
    const Expr rounded_down = cast(floor(cast(x, Float64) / cast(y, Float64)), x.dtype());
    return select(isinf(x) && y != 0, std::numeric_limits<double>::quiet_NaN(),
                  select(isinf(y) && x * y < 0, -1, rounded_down));
  }
  const Expr rest = fmod(x, y);
  const Expr nearly_whole = (x - rest) / y - select(rest != 0 && (rest < 0) != (y < 0), 1.0, 0.0);
  const Expr below = floor(nearly_whole);
  return select(y == 0 || nearly_whole == 0, floor(x / y),
                select(nearly_whole - below > 0.5, below + 1, below));
}

Expr arithmetic(Op op, std::string_view symbol, const Expr& a, const Expr& b) {
  if (std::optional<Expr> folded = fold_literals(op, a, b)) return *folded;
  const auto [x, y] = unified(a, b, symbol);
  const DType dtype = x.dtype();
  if (dtype == Bool) {
    throw Error(fmt::format("{} needs numbers, but both operands are bool", symbol),
                "use and, or and not, or cast one with int32(...)");
  }
  if (op == Op::Div && is_integer(dtype)) {
    throw Error("/ on two integers is not defined",
                "use // (floordiv in C++) to round down, or cast one side with float32(...)");
  }
  if (op == Op::FloorDiv || op == Op::Mod) {
    if (is_complex(dtype)) fail("{} is not defined for complex numbers", symbol);
    if (is_float(dtype)) return op == Op::FloorDiv ? float_quotient(x, y) : float_remainder(x, y);
  }
  return binary(op, dtype, x, y);
}

Expr comparison(Op op, std::string_view symbol, const Expr& a, const Expr& b) {
  const auto [x, y] = unified(a, b, symbol);
  if (is_complex(x.dtype()) && op != Op::Eq && op != Op::Ne) {
    fail("complex numbers have no order, so {} cannot compare them", symbol);
  }
  return binary(op, Bool, x, y);
}

Expr logical(Op op, std::string_view role, const Expr& a, const Expr& b) {
  return binary(op, Bool, as_condition(a, role), as_condition(b, role));
}

Expr bitwise(Op op, std::string_view symbol, const Expr& a, const Expr& b) {
  const auto [x, y] = unified(a, b, symbol);
  if (!is_integer(x.dtype()) && x.dtype() != Bool) {
    fail("{} needs integers or bools, not {}", symbol, to_string(x.dtype()));
  }
  return binary(op, x.dtype(), x, y);
}

Expr shift(Op op, std::string_view symbol, const Expr& a, const Expr& b) {
  if (is_literal(b) && b.dtype() == Int64 && b->value >= 0) {
    if (std::optional<Expr> folded = fold_literals(op, a, b)) return *folded;
  }
  const auto [x, count] = unified(a, b, symbol);
  const DType dtype = x.dtype();
  if (!is_integer(dtype)) fail("{} needs integers, not {}", symbol, to_string(dtype));
  const auto last_bit = static_cast<std::int64_t>(8 * size_of(dtype)) - 1;
  if (is_const(count) && count->value >= 0 && count->value <= last_bit)
    return binary(op, dtype, x, count);
  const Expr all_out = op == Op::Shr && is_signed_integer(dtype)
                           ? binary(op, dtype, x, make_const(dtype, last_bit))
                           : Expr(0);
  const Expr within = count & last_bit;
  return select(within == count, binary(op, dtype, x, within), all_out);
}

}  // namespace

Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  auto [a, b] = unified(if_true, if_false, "select");
  const Expr chooser = as_condition(condition, "the condition of select");
  const Type type(a.dtype(), std::max({chooser->type.lanes, a->type.lanes, b->type.lanes}));
  for (Expr* side : {&a, &b}) {
    if (is_const(*side)) *side = make(Op::Const, type, {}, (*side)->value);
  }
  return make(Op::Select, type, {chooser, a, b});
}

Expr operator-(const Expr& x) {
  if (x.dtype() == Bool) throw Error("cannot negate a bool with -", "use not");
  if (!is_literal(x)) return make(Op::Neg, x->type, {x});
  if (is_float(x.dtype())) return -x->float_value();
  const std::int64_t negated = fold_integers(Op::Sub, Int64, 0, x->value);
  if (x.dtype() == UInt64 && negated != x->value) {
    fail("the literal -{} does not fit int64", to_string(x));
  }
  return negated;
}

Expr operator+(const Expr& a, const Expr& b) { return arithmetic(Op::Add, "+", a, b); }
Expr operator-(const Expr& a, const Expr& b) { return arithmetic(Op::Sub, "-", a, b); }
Expr operator*(const Expr& a, const Expr& b) { return arithmetic(Op::Mul, "*", a, b); }
Expr operator/(const Expr& a, const Expr& b) { return arithmetic(Op::Div, "/", a, b); }
Expr floordiv(const Expr& a, const Expr& b) { return arithmetic(Op::FloorDiv, "//", a, b); }
Expr operator%(const Expr& a, const Expr& b) { return arithmetic(Op::Mod, "%", a, b); }

Expr minimum(const Expr& a, const Expr& b) {
  const Expr order = comparison(Op::Lt, "minimum", a, b);
  return binary(Op::Min, order->operands[0].dtype(), order->operands[0], order->operands[1]);
}

Expr maximum(const Expr& a, const Expr& b) {
  const Expr order = comparison(Op::Lt, "maximum", a, b);
  return binary(Op::Max, order->operands[0].dtype(), order->operands[0], order->operands[1]);
}

Expr operator==(const Expr& a, const Expr& b) { return comparison(Op::Eq, "==", a, b); }
Expr operator!=(const Expr& a, const Expr& b) { return comparison(Op::Ne, "!=", a, b); }
Expr operator<(const Expr& a, const Expr& b) { return comparison(Op::Lt, "<", a, b); }
Expr operator<=(const Expr& a, const Expr& b) { return comparison(Op::Le, "<=", a, b); }
Expr operator>(const Expr& a, const Expr& b) { return comparison(Op::Lt, ">", b, a); }
Expr operator>=(const Expr& a, const Expr& b) { return comparison(Op::Le, ">=", b, a); }

Expr operator&&(const Expr& a, const Expr& b) { return logical(Op::And, "each side of and", a, b); }
Expr operator||(const Expr& a, const Expr& b) { return logical(Op::Or, "each side of or", a, b); }

Expr operator!(const Expr& x) {
  const Expr operand = as_condition(x, "the operand of not");
  return make(Op::Not, operand->type, {operand});
}

Expr operator~(const Expr& x) {
  if (!is_integer(x.dtype())) return bitwise(Op::BitXor, "~", x, true);
  return bitwise(Op::BitXor, "~", x, make_const(x.dtype(), -1));
}

Expr operator&(const Expr& a, const Expr& b) { return bitwise(Op::BitAnd, "&", a, b); }
Expr operator|(const Expr& a, const Expr& b) { return bitwise(Op::BitOr, "|", a, b); }
Expr operator^(const Expr& a, const Expr& b) { return bitwise(Op::BitXor, "^", a, b); }
Expr operator<<(const Expr& a, const Expr& b) { return shift(Op::Shl, "<<", a, b); }
Expr operator>>(const Expr& a, const Expr& b) { return shift(Op::Shr, ">>", a, b); }

}  // namespace texc
