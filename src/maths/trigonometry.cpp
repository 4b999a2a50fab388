#include "maths/trigonometry.h"

#include <numbers>

#include "maths/coefficients.h"
#include "maths/floats.h"
#include "texc/maths.h"

namespace texc::maths {

using namespace ir;

namespace {

using std::numbers::pi;

/// abs(x) as a number of quarter turns, and an angle of at most an eighth of a turn either way.
struct Angle {
  Expr turns;  ///< In the low bits.
  Expr sin;
  Expr cos;

  explicit Angle(const Expr& x) {
    const Whole n = nearest_whole(abs(x), 2 / pi);
    const Expr rest = subtract_multiple(abs(x), n.value, half_pi_parts);
    turns = n.bits;
    sin = odd_series(rest, sin_series);
    cos = fma(rest * rest, horner(rest * rest, cos_series), 1);
  }
  Expr even() const { return (turns & 1) == 0; }
};

/// Bit `position` of `bits`, as a sign for `flip`.
Expr as_sign(const Expr& bits, int position) {
  return bits >> position << (8 * size_of(bits.dtype()) - 1);
}

/// Three parts of pi / 2 are too few for a huge `x`. That is rare, so a branch calls the C library.
Expr unless_huge(const Expr& x, const Expr& fast, const Expr& call) {
  const Expr huge = abs(x) > by_type(x, 0x1p20, 0x1p40);
  Expr mixed = select(huge, call, fast);
  if (!x->type.is_vector()) return mixed;
  return select(make(Op::AnyLane, Bool, {huge}), mixed, fast);
}

/// The arcsine of `abs(x)` up to 1/2. Beyond, where it gets steep, half the arccosine instead.
struct Arcsine {
  Expr direct;
  Expr angle;

  explicit Arcsine(const Expr& x)
      : direct(abs(x) <= 0.5),
        angle(odd_series(select(direct, abs(x), sqrt(fma(abs(x), -0.5, 0.5))), asin_series)) {}
};

/// The angle of the point (x, y), for coordinates without a sign.
Expr first_quadrant_angle(const Expr& y, const Expr& x) {
  const Expr steep = y > x;
  const Expr angle = odd_series(select(steep, x, y) / select(steep, y, x), atan_series);
  return select(steep, pi / 2 - angle, angle);
}

}  // namespace

Expr expand_sin(const Expr& x) {
  const Angle a(x);
  const Expr fast = flip(select(a.even(), a.sin, a.cos), as_sign(a.turns, 1) ^ sign_of(x));
  return unless_huge(x, fast, sin(x));
}

Expr expand_cos(const Expr& x) {
  const Angle a(x);
  return unless_huge(x, flip(select(a.even(), a.cos, a.sin), as_sign(a.turns + 1, 1)), cos(x));
}

Expr expand_tan(const Expr& x) {
  const Angle a(x);
  const Expr ratio = select(a.even(), a.sin, a.cos) / select(a.even(), a.cos, a.sin);
  return unless_huge(x, flip(ratio, as_sign(a.turns, 0) ^ sign_of(x)), tan(x));
}

Expr expand_asin(const Expr& x) {
  const Arcsine a(x);
  return flip(select(a.direct, a.angle, fma(a.angle, -2, pi / 2)), sign_of(x));
}

Expr expand_acos(const Expr& x) {
  const Arcsine a(x);
  const Expr angle = flip(a.angle, sign_of(x));
  return select(a.direct, pi / 2 - angle, fma(angle, 2, select(x < 0, like(x, pi), 0)));
}

Expr expand_atan(const Expr& x) {
  return flip(first_quadrant_angle(abs(x), like(x, 1)), sign_of(x));
}

Expr expand_atan2(const Expr& y, const Expr& x) {
  // Two zeros or two infinities have no quotient, but they do have an angle.
  const Expr diagonal = select(x == 0, 0, like(x, pi / 4));
  const Expr angle = select(abs(x) == abs(y), diagonal, first_quadrant_angle(abs(y), abs(x)));
  return flip(select(has_sign(x), pi - angle, angle), sign_of(y));
}

}  // namespace texc::maths
