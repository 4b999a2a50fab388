#include "ir/gradient/function_slopes.h"

#include <cmath>
#include <numbers>

#include "base/diagnostics.h"
#include "ir/gradient/float_range.h"
#include "ir/stage.h"
#include "texc/maths.h"

namespace texc::ir {
namespace {

/// Whether many elements of a tensor share the divisor, as they do in `X[i, j] / total[i]`.
bool shares_divisor(const Expr& division) {
  const Expr& dividend = division->operands[0];
  return dividend->op == Op::Read &&
         free_variables(division->operands[1]).size() < free_variables(dividend).size();
}

/// `y * pow(x, y - 1)`. Near y = 0 that power overflows long before the slope does, and a huge
/// `y - 1` rounds to an even number. There it is `y * pow(x, y) / x`.
Expr slope_in_base(const Expr& x, const Expr& y) {
  const double huge = x.dtype() == Float64 ? 0x1p53 : 0x1p24;
  if (is_const(y)) {
    const double exponent = y->float_value();
    if (exponent == 0 || exponent == 1) return y;
    if (std::abs(exponent) >= 0.5 && std::abs(exponent) < huge)
      return y * (exponent == 2 ? x : pow(x, exponent - 1));
  }
  const Expr divides = (abs(y) < 0.5 || abs(y) >= huge) && x != 0 && isfinite(x);
  const Expr slope = y * pow(x, select(divides, y, y - 1)) / select(divides, x, 1);
  return select(x == 0 && y == 0, 0, slope);
}

/// A power that is 0, or 0 to the power 0, would give 0 times infinity.
Expr slope_in_exponent(const Expr& x, const Expr& y, const Expr& power) {
  return select((x >= 0 && power == 0) || (x == 0 && y == 0), 0, power * log(x));
}

/// `side / (a * a + b * b)`, and 0 at the origin. A power of two brings the squares into range.
Expr over_squared_length(const Expr& side, const Expr& a, const Expr& b) {
  const double far = a.dtype() == Float64 ? 0x1p400 : 0x1p50;
  const double step = a.dtype() == Float64 ? 0x1p700 : 0x1p90;
  const Expr longer = maximum(abs(a), abs(b));
  const Expr scale =
      select(longer > far, 1 / step, select(longer < 1 / far, step, constant(1, a.dtype())));
  const auto square = [&](const Expr& e) { return (e * scale) * (e * scale); };
  return select(longer == 0 || isinf(longer), 0, side * scale / (square(a) + square(b)) * scale);
}

}  // namespace

Expr through_division(const Expr& division, std::size_t i, const Adjoint& adjoint,
                      const Evaluated& at) {
  const auto& [x, y, quotient] = at;
  if (i == 0) return divided(adjoint, y);
  if (!shares_divisor(division)) return divided(adjoint.with(-scaled(adjoint, quotient)), y);
  // The quotient is `(x * scale) / (y * scale)`, of which only a product stays in the sum.
  const double least = least_normal(y.dtype());
  const Expr scale = 1 / clamp(abs(y), least, 1 / least);
  const Expr term = -scaled(adjoint, x * scale);
  return divided(adjoint.with(divided(adjoint.with(term), y * scale)), y);
}

Expr through_function(MathFunction function, std::size_t i, const Adjoint& adjoint,
                      const Evaluated& at) {
  using enum MathFunction;
  using namespace std::numbers;
  const auto& [x, y, r] = at;
  // Factors go in one at a time, as their product may be out of range where the result is not.
  const auto times = [&](std::initializer_list<Expr> factors) {
    Adjoint product = adjoint;
    for (const Expr& factor : factors) product.value = scaled(product, factor);
    return product.value;
  };
  switch (function) {
    case Sqrt: return times({0.5 / r});
    case Rsqrt: return times({-0.5 * r, r, r});
    case Exp: return times({r});
    case Exp2: return times({r * ln2});
    case Expm1: return times({exp(x)});
    case Log: return divided(adjoint, x);
    case Log2: return divided(adjoint, x) * log2e;
    case Log10: return divided(adjoint.with(adjoint.value * log10e), x);
    case Log1p: return divided(adjoint, 1 + x);
    case Sin: return times({cos(x)});
    case Cos: return times({-sin(x)});
    case Tan: return times({1 + r * r});
    case Asin: return times({rsqrt((1 - x) * (1 + x))});
    case Acos: return times({-rsqrt((1 - x) * (1 + x))});
    case Atan: return times({1 / (1 + x * x)});
    case Sinh: return times({cosh(x)});
    case Cosh: return times({sinh(x)});
    case Tanh: return times({1 - r * r});
    case Erf: return times({(2 * inv_sqrtpi) * exp(-(x * x))});
    case Sigmoid: return times({r * (1 - r)});
    case Pow: return times({i == 0 ? slope_in_base(x, y) : slope_in_exponent(x, y, r)});
    case Atan2: return times({over_squared_length(i == 0 ? y : -x, x, y)});
    case Fmod: return i == 0 ? adjoint.value : times({round((r - x) / y)});
    default: bug("the function is piecewise constant");
  }
}

}  // namespace texc::ir
