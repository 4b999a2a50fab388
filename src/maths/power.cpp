#include "maths/power.h"

#include <cmath>
#include <limits>

#include "maths/exponential.h"
#include "maths/floats.h"
#include "maths/logarithm.h"
#include "texc/maths.h"

namespace texc::maths {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// `pow(x, 0.5)`, which differs from `sqrt` at -0 and at minus infinity.
Expr root(const Expr& x) { return select(x == -infinity, infinity, abs(sqrt(x))); }

Expr is_whole(const Expr& x) { return round(x) == x; }

}  // namespace

/// No form here rounds more than three times, or overflows before its result does.
Expr simple_power(const Expr& x, const Expr& y) {
  const Expr& scalar = y->op == ir::Op::Broadcast ? y->operands[0] : y;
  if (!ir::is_const(scalar)) return {};
  const double exponent = scalar->float_value();
  const auto square = [](const Expr& e) { return e * e; };
  if (exponent == 0) return like(x, 1);
  if (exponent == 1) return x;
  if (exponent == 2) return square(x);
  if (exponent == 3) return square(x) * x;
  if (exponent == 4) return square(square(x));
  if (exponent == -1) return 1 / x;
  if (exponent == -2) return square(1 / x);
  if (exponent == 0.5) return root(x);
  if (exponent == -0.5) return 1 / root(x);
  if (exponent == 1.5) return abs(x) * root(x);
  return {};
}

Expr expand_pow(const Expr& x, const Expr& y) {
  // An infinite exponent acts as any huge one does, and a finite one gives 1 for a base of -1.
  constexpr double huge = 0x1p100;
  const Expr finite = at_most(at_least(y, -huge), huge);
  // exp multiplies an error in its argument by up to 700, so the logarithm needs extra digits.
  const Extended log = extended_log(abs(x));
  const Expr high = finite * log.high;
  const Expr magnitude = exp_of_sum(high, fma(finite, log.low, fma(finite, log.high, -high)));

  const Expr odd = is_whole(y) && !is_whole(y * 0.5);
  const Expr power = flip(magnitude, select(odd, sign_of(x), 0));
  const Expr imaginary = x < 0 && x > -infinity && !is_whole(y);
  return select(y == 0 || x == 1, 1, select(imaginary, std::nan(""), power));
}

}  // namespace texc::maths
