#include "frontend/onnx/save/plain_forms.h"

#include <array>
#include <cmath>
#include <numbers>

#include "ir/math_function.h"
#include "ir/typing.h"
#include "ir/walk.h"
#include "texc/maths.h"

namespace texc::onnx_io {

using namespace ir;

namespace {

/// `e`, carried out in another type.
Expr computed_in(DType dtype, const Expr& e) {
  std::vector<Expr> operands = e->operands;
  for (std::size_t i = e->op == Op::Select ? 1 : 0; i < operands.size(); ++i) {
    operands[i] = cast(operands[i], dtype);
  }
  const bool compares = e->op >= Op::Eq && e->op <= Op::Le;
  return cast(make(e->op, compares ? Bool : dtype, std::move(operands), e->value), e.dtype());
}

Expr saturated(const Expr& x, DType dtype) {
  const Expr wide = cast(x, working_type(x.dtype(), false));
  const int digits = static_cast<int>(8 * size_of(dtype)) - (is_signed_integer(dtype) ? 1 : 0);
  const Expr too_high = wide >= std::ldexp(1.0, digits);
  const Expr raised = maximum(wide, number_in(min_value(dtype)));
  const Expr safe = select(too_high || isnan(wide), 0, raised);
  return select(too_high, max_value(dtype), cast(make(Op::Opaque, safe->type, {safe}), dtype));
}

Expr division(const Expr& e, const std::function<bool(const Expr&)>& proves) {
  const Expr& a = e->operands[0];
  const Expr& b = e->operands[1];
  const bool is_signed = is_signed_integer(e.dtype());
  const bool positive = e->value == Mark::Natural || proves(b > 0);
  // These two divisors can trap.
  const Expr special = is_signed ? b == 0 || b == -1 : b == 0;
  const Expr divisor = positive ? b : select(special, 1, b);
  Expr remainder = make(Op::Mod, e->type, {a, divisor}, Mark::Natural);
  if (e->op == Op::Mod) return remainder;

  Expr quotient = make(Op::Div, e->type, {a, divisor});
  if (is_signed && e->value != Mark::Natural && !(positive && proves(a >= 0))) {
    const Expr signs_differ = positive ? a < 0 : (a < 0) != (divisor < 0);
    quotient = quotient - cast(signs_differ && remainder != 0, e.dtype());
  }
  return positive ? quotient : select(special, a * b, quotient);
}

Expr shifted(const Expr& e) {
  const Expr& x = e->operands[0];
  if (e->op == Op::Shl || !is_signed_integer(e.dtype())) return computed_in(UInt64, e);
  // The bits that come in are those of the sign.
  const Expr sign = -cast(x < 0, e.dtype());
  return computed_in(UInt64, with_operands(e, {x ^ sign, e->operands[1]})) ^ sign;
}

/// Adds neighbouring fields of 1 bit, then of 2, and so on, until one field holds the count.
Expr bit_count(const Expr& x) {
  constexpr auto even_fields =
      std::to_array<std::int64_t>({0x5555555555555555, 0x3333333333333333, 0x0F0F0F0F0F0F0F0F,
                                   0x00FF00FF00FF00FF, 0x0000FFFF0000FFFF, 0x00000000FFFFFFFF});
  const int bits = static_cast<int>(8 * size_of(x.dtype()));
  Expr counts = cast(x, UInt64);
  for (int step = 0, width = 1; width < bits; ++step, width *= 2) {
    // The mask also drops the copies of a narrow type's sign.
    const std::int64_t mask = even_fields[step] & (bits == 64 ? -1 : (std::int64_t{1} << bits) - 1);
    counts = (counts & mask) + ((counts >> width) & mask);
  }
  return cast(counts, x.dtype());
}

Expr angle_of(const Expr& y, const Expr& x) {
  const auto is_negative = [](const Expr& v) { return v < 0 || 1 / v < 0; };
  const Expr slope = select(abs(x) == abs(y), cast(y != 0, x.dtype()), abs(y / x));
  const Expr angle = select(is_negative(x), std::numbers::pi - atan(slope), atan(slope));
  return select(is_negative(y), -angle, angle);
}

Expr plain_math(const Expr& e) {
  using enum MathFunction;
  const Expr& x = e->operands[0];
  switch (math_function(e)) {
    case Trunc: return select(x < 0, ceil(x), floor(x));
    case Rsqrt: return 1 / sqrt(x);
    case Exp2: return pow(constant(2, x.dtype()), x);
    case Log2: return log(x) * std::numbers::log2e;
    case Log10: return log(x) * std::numbers::log10e;
    case Atan2: return angle_of(x, e->operands[1]);
    // These two keep their digits near 0.
    case Expm1: return tanh(0.5 * x) * (exp(x) + 1);
    case Log1p:
      return select(1 + x == 1 || x == max_value(x.dtype()), x, log(1 + x) * (x / (1 + x - 1)));
    default: return e;
  }
}

/// The reduction of `value` by a built-in reducer, over a new axis with the range of `like`'s.
Expr reduced_like(const Reduction& like, const Reducer& reducer, const Expr& value,
                  const Expr& where) {
  const Axis& old = like.axes.front();
  const Axis fresh = reduce_axis(old.lo(), old.hi(), name_of(old));
  Substituter rename(Substitution{{old, fresh}});
  return reducer(rename(value), fresh, rename(where));
}

}  // namespace

DType working_type(DType dtype, bool wraps) {
  if (is_float(dtype)) return accumulator_type(dtype);
  if (dtype == UInt64 && !wraps) return dtype;
  return size_of(dtype) < 4 || dtype == Int32 ? Int32 : Int64;
}

Expr plain_form(const Expr& e, const std::function<bool(const Expr&)>& proves) {
  const Op op = e->op;
  const Expr& last = e->operands.back();
  const DType dtype = last.dtype();
  switch (op) {
    case Op::Not:
    case Op::And:
    case Op::Or:
    case Op::BitAnd:
    case Op::BitOr:
    case Op::BitXor: return e;
    case Op::Shl:
    case Op::Shr: return dtype == UInt64 ? e : shifted(e);
    case Op::Cast:
      return is_float(dtype) && is_integer(e.dtype()) && last->op != Op::Opaque
                 ? saturated(last, e.dtype())
                 : e;
    case Op::Popcount: return bit_count(last);
    case Op::Ne: return !(e->operands[0] == last);
    default: break;
  }
  const bool wraps = op == Op::Neg || op == Op::Add || op == Op::Sub || op == Op::Mul ||
                     op == Op::Eq || op == Op::Select;
  if (const DType working = working_type(dtype, wraps); working != dtype) {
    return computed_in(working, e);
  }
  if (op == Op::FloorDiv || op == Op::Mod) return division(e, proves);
  return op == Op::Math ? plain_math(e) : e;
}

Expr plain_form(const Reduction& reduction, std::size_t result) {
  const Expr& value = reduction.sources[1];
  const Reducer& extreme = reduction.combiner->kind == ReducerKind::ArgMax ? max : min;
  Expr best = reduced_like(reduction, extreme, value, reduction.where);
  if (result == 1) return best;
  const Expr is_best = is_float(value.dtype()) ? value == best || isnan(value) : value == best;
  return reduced_like(reduction, min, reduction.sources[0],
                      is_const(reduction.where, 1) ? is_best : reduction.where && is_best);
}

}  // namespace texc::onnx_io
