// The functions of the language.

#include "texc/maths.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/diagnostics.h"
#include "base/float_mode.h"
#include "ir/math_function.h"
#include "ir/ties.h"
#include "ir/typing.h"

namespace texc {

using namespace ir;

constexpr auto function_names = std::to_array<std::string_view>(
    {"floor", "ceil", "round", "trunc", "sqrt", "rsqrt",   "exp", "exp2",  "expm1",
     "log",   "log2", "log10", "log1p", "sin",  "cos",     "tan", "asin",  "acos",
     "atan",  "sinh", "cosh",  "tanh",  "erf",  "sigmoid", "pow", "atan2", "fmod"});

std::string_view ir::to_string(MathFunction function) {
  return function_names.at(static_cast<std::size_t>(function));
}

std::optional<MathFunction> ir::math_function_named(std::string_view name) {
  const auto* const found = std::ranges::find(function_names, name);
  if (found == function_names.end()) return std::nullopt;
  return static_cast<MathFunction>(found - function_names.begin());
}

namespace {

Expr real_operand(const Expr& x, std::string_view function) {
  if (is_complex(x.dtype())) fail("{} is not defined for complex numbers", function);
  return settled(x);
}

Expr float_operand(const Expr& x, std::string_view function) {
  const Expr operand = real_operand(x, function);
  return is_float(operand.dtype()) ? operand : cast(operand, Float32);
}

Expr call(MathFunction function, const Expr& x) {
  return make_math(function, {float_operand(x, ir::to_string(function))});
}

Expr call(MathFunction function, const Expr& a, const Expr& b) {
  const std::string_view name = ir::to_string(function);
  const auto [x, y] = unified(a, b, name);
  return make_math(function, {float_operand(x, name), float_operand(y, name)});
}

Expr rounding(MathFunction function, const Expr& x) {
  const Expr operand = real_operand(x, ir::to_string(function));
  return is_float(operand.dtype()) ? call(function, operand) : operand;
}

Expr power_by_squaring(const Expr& base, std::int64_t exponent) {
  if (exponent == 0) return constant(1, base.dtype());
  if (exponent == 1) return base;
  const Expr root = power_by_squaring(base, exponent / 2);
  return exponent % 2 == 0 ? root * root : root * root * base;
}

/// A float to the power of an integer, in a type that holds the exponent: one that is rounded turns
/// from odd to even.
Expr whole_power(const Expr& base, const Expr& exponent) {
  const bool is_short = is_const(exponent) || is_literal(exponent)
                            ? std::abs(number_in(exponent)) <= 0x1p24
                            : size_of(exponent.dtype()) <= 2;
  const DType dtype = base.dtype();
  const DType wide = is_short && dtype != Float64 ? Float32 : Float64;
  const Expr x = cast(settled(base), wide);
  const Expr y = is_literal(exponent) ? constant(number_in(exponent), wide) : cast(exponent, wide);
  const Expr power = call(MathFunction::Pow, x, y);
  if (is_short || size_of(exponent.dtype()) < 8) return cast(power, dtype);
  // Even `float64` loses the last bit of the longest integers. The reciprocal finds a negative
  // zero.
  const Expr flips = abs(y) >= 0x1p53 && (settled(exponent) & 1) != 0 && (x < 0 || 1 / x < 0);
  return cast(select(flips, -power, power), dtype);
}

}  // namespace

Expr clamp(const Expr& x, const Expr& low, const Expr& high) {
  // As in PyTorch, a bound that is not a number shares a tie.
  const auto is_number = [](const Expr& bound) { return is_literal(bound) || is_const(bound); };
  const Expr raised = is_number(low) ? clamp_below(x, low) : maximum(x, low);
  return is_number(high) ? clamp_above(raised, high) : minimum(raised, high);
}

Expr abs(const Expr& x) {
  if (is_complex(x.dtype())) {
    // Scaled by the larger part, so that the squares neither overflow nor vanish.
    const Expr re = abs(real(x));
    const Expr im = abs(imag(x));
    const Expr larger = maximum(re, im);
    const Expr ratio = minimum(re, im) / larger;
    return select(isinf(re) || isinf(im), max_value(re.dtype()),
                  select(larger == 0, larger, larger * sqrt(1 + ratio * ratio)));
  }
  Expr operand = settled(x);
  if (x.dtype() == Bool || is_unsigned_integer(x.dtype())) return operand;
  return make(Op::Abs, operand->type, {operand});
}

Expr sign(const Expr& x) {
  Expr operand = real_operand(x, "sign");
  if (x.dtype() == Bool) return operand;
  if (is_unsigned_integer(x.dtype())) return minimum(operand, 1);
  // What is left is a zero or NaN. The product changes neither, and gives them the slope 0.
  const Expr rest = is_float(x.dtype()) ? operand * 0 : operand;
  return select(operand > 0, 1, select(operand < 0, -1, rest));
}

Expr isnan(const Expr& x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

Expr isinf(const Expr& x) {
  if (is_complex(x.dtype())) return isinf(real(x)) || isinf(imag(x));
  return is_float(x.dtype()) ? abs(x) == std::numeric_limits<double>::infinity() : Expr(false);
}

Expr isfinite(const Expr& x) {
  if (is_complex(x.dtype())) return isfinite(real(x)) && isfinite(imag(x));
  return is_float(x.dtype()) ? abs(x) < std::numeric_limits<double>::infinity() : Expr(true);
}

Expr floor(const Expr& x) { return rounding(MathFunction::Floor, x); }
Expr ceil(const Expr& x) { return rounding(MathFunction::Ceil, x); }
Expr round(const Expr& x) { return rounding(MathFunction::Round, x); }
Expr trunc(const Expr& x) { return rounding(MathFunction::Trunc, x); }

Expr sqrt(const Expr& x) { return call(MathFunction::Sqrt, x); }
Expr rsqrt(const Expr& x) { return call(MathFunction::Rsqrt, x); }
Expr exp(const Expr& x) { return call(MathFunction::Exp, x); }
Expr exp2(const Expr& x) { return call(MathFunction::Exp2, x); }
Expr expm1(const Expr& x) { return call(MathFunction::Expm1, x); }
Expr log(const Expr& x) { return call(MathFunction::Log, x); }
Expr log2(const Expr& x) { return call(MathFunction::Log2, x); }
Expr log10(const Expr& x) { return call(MathFunction::Log10, x); }
Expr log1p(const Expr& x) { return call(MathFunction::Log1p, x); }
Expr sin(const Expr& x) { return call(MathFunction::Sin, x); }
Expr cos(const Expr& x) { return call(MathFunction::Cos, x); }
Expr tan(const Expr& x) { return call(MathFunction::Tan, x); }
Expr asin(const Expr& x) { return call(MathFunction::Asin, x); }
Expr acos(const Expr& x) { return call(MathFunction::Acos, x); }
Expr atan(const Expr& x) { return call(MathFunction::Atan, x); }
Expr sinh(const Expr& x) { return call(MathFunction::Sinh, x); }
Expr cosh(const Expr& x) { return call(MathFunction::Cosh, x); }
Expr tanh(const Expr& x) { return call(MathFunction::Tanh, x); }
Expr erf(const Expr& x) { return call(MathFunction::Erf, x); }
Expr sigmoid(const Expr& x) { return call(MathFunction::Sigmoid, x); }
Expr atan2(const Expr& y, const Expr& x) { return call(MathFunction::Atan2, y, x); }
Expr fmod(const Expr& a, const Expr& b) { return call(MathFunction::Fmod, a, b); }

Expr pow(const Expr& base, const Expr& exponent) {
  const bool literals = is_literal(base) && is_literal(exponent);
  if (is_float(base.dtype()) || is_float(exponent.dtype())) {
    const FloatModeScope standard;
    if (literals) return std::pow(number_in(base), number_in(exponent));
    if (is_integer(exponent.dtype())) return whole_power(base, exponent);
    return call(MathFunction::Pow, base, exponent);
  }
  const Expr count = settled(exponent);
  if (!is_const(count) || count->value < 0) {
    throw Error(fmt::format("{} can only be raised to a constant that is not negative",
                            to_string(base.dtype())),
                is_complex(base.dtype()) ? "" : "cast the base to a float type");
  }
  if (literals && count->value == 0) return 1;
  return power_by_squaring(literals ? base : settled(base), count->value);
}

Expr bitcast(const Expr& x, DType dtype) {
  const Expr operand = settled(x);
  const auto is_number = [](DType each) { return is_integer(each) || is_float(each); };
  if (!is_number(x.dtype()) || !is_number(dtype) || size_of(x.dtype()) != size_of(dtype)) {
    fail("bitcast needs two real number types of one width, but is given {} and {}",
         to_string(x.dtype()), to_string(dtype));
  }
  if (x.dtype() == dtype || (is_integer(x.dtype()) && is_integer(dtype)))
    return cast(operand, dtype);
  return make(Op::Bitcast, dtype, {operand});
}

Expr popcount(const Expr& x) {
  if (!is_integer(x.dtype()))
    fail("popcount needs an integer, but is given {}", to_string(x.dtype()));
  return make(Op::Popcount, x.dtype(), {settled(x)});
}

Expr stop_gradient(const Expr& x) {
  const bool may_have_slope = (is_float(x.dtype()) || is_complex(x.dtype())) && x->reads_memory;
  return may_have_slope ? make(Op::StopGradient, x.dtype(), {x}) : x;
}

Expr complex(const Expr& re, const Expr& im) {
  const auto [x, y] = unified(re, im, "complex");
  if (is_complex(x.dtype())) fail("the parts of a complex number must be real");
  const DType dtype = x.dtype() == Float64 ? Complex128 : Complex64;
  return make(Op::Complex, dtype, {cast(x, part_type(dtype)), cast(y, part_type(dtype))});
}

Expr real(const Expr& z) {
  return is_complex(z.dtype()) ? make(Op::Real, part_type(z.dtype()), {z}) : z;
}

Expr imag(const Expr& z) {
  return is_complex(z.dtype()) ? make(Op::Imag, part_type(z.dtype()), {z}) : constant(0, z.dtype());
}

Expr conj(const Expr& z) { return is_complex(z.dtype()) ? complex(real(z), -imag(z)) : z; }

}  // namespace texc
