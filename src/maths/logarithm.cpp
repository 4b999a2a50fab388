// log(x) is n log(2) + log(1 + f), where x = 2^n (1 + f) and 1 + f is between sqrt(1/2) and
// sqrt(2).

#include "maths/logarithm.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "maths/coefficients.h"
#include "maths/floats.h"
#include "texc/maths.h"

namespace texc::maths {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct Split {
  Expr exponent;  ///< n, as a float.
  Expr fraction;  ///< f.
};

/// For a positive, finite `x`.
Split split(const Expr& x) {
  const Format format(x);
  const std::uint64_t unit = std::uint64_t{1} << format.fraction_bits;
  const std::uint64_t one = unit * format.bias;
  const auto root_half =
      by_type<std::uint64_t>(x, std::bit_cast<std::uint32_t>(std::numbers::sqrt2_v<float> / 2),
                             std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2));
  const Expr denormal = x < std::ldexp(1.0, 1 - format.bias);
  // The offset makes the exponent field step at sqrt(2) rather than at 2.
  const Expr bits = bits_of(select(denormal, x * unit, x)) + (one - root_half);
  const Expr fraction = from_bits((bits & (unit - 1)) + root_half, x.dtype()) - 1;
  // Among floats that are 1 apart, the low bits count in whole numbers.
  const Expr counted = bits >> format.fraction_bits | (one + unit * format.fraction_bits);
  const std::uint64_t zero = unit + format.bias;
  const Expr origin = select(denormal, like(x, static_cast<double>(zero + format.fraction_bits)),
                             like(x, static_cast<double>(zero)));
  return {from_bits(counted, x.dtype()) - origin, fraction};
}

Expr small_log1p(const Expr& f) {
  if (f.dtype() == Float32) return fma(f * f, horner(f, log1p_series), f);
  // 1 + f = (1 + s) / (1 - s), so the logarithm is 2 atanh(s). Its first term 2s equals f - sf,
  // which keeps the rounding of s out of the leading digits.
  const Expr s = f / (f + 2);
  const Expr z = s * s;
  const Expr series = fma(z, horner(z, atanh_series), 2.0 / 3);
  return fma(s, fma(z, series, -f), f);
}

/// `ordinary` where `x` is positive and finite, and elsewhere the value that all logarithms share.
Expr with_limits(const Expr& x, const Expr& ordinary) {
  const Expr not_positive = select(x == 0, like(x, -infinity), like(x, std::nan("")));
  return select(x > 0, select(x < infinity, ordinary, x), not_positive);
}

}  // namespace

Expr expand_log(const Expr& x) {
  const auto [n, f] = split(x);
  return with_limits(x, fma(n, std::numbers::ln2, small_log1p(f)));
}

Expr expand_log2(const Expr& x) {
  const auto [n, f] = split(x);
  return with_limits(x, fma(small_log1p(f), std::numbers::log2e, n));
}

Expr expand_log10(const Expr& x) {
  const auto [n, f] = split(x);
  // With log10(2) in two parts, powers of ten give whole numbers.
  const auto parts = log10_2_parts.of(x);
  return with_limits(x, fma(n, parts[0], fma(small_log1p(f), std::numbers::log10e, n * parts[1])));
}

Expr expand_log1p(const Expr& x) {
  const Expr sum = x + 1;
  const auto [n, f] = split(sum);
  const Expr lost = (x - (sum - 1)) / sum;  // What the rounding of the sum took from its logarithm.
  return select(x == 0, x, with_limits(sum, fma(n, std::numbers::ln2, small_log1p(f) + lost)));
}

/// log(1 + f) = 2s + s^3 w, as in `small_log1p`. Each `_low` is the rounding error of its namesake,
/// which a fused multiply-add recovers.
Extended extended_log(const Expr& x) {
  const auto [n, f] = split(x);
  const Expr reciprocal = 1 / (f + 2);
  const Expr s = f * reciprocal;
  const Expr twice = s + s;
  const Expr s_low = fma(-s, f, f - twice) * reciprocal;

  const Expr z = s * s;
  const Expr cube = z * s;
  const Expr cube_low = fma(fma(s, s, -z), s, fma(z, s, -cube));

  const auto two_thirds = two_thirds_parts.of(x);
  const Expr series = horner(z, atanh_series);
  const Expr w = fma(z, series, two_thirds[0]);
  const Expr w_low = fma(z, series, two_thirds[0] - w) + two_thirds[1];

  const Expr slope = fma(fma(z, 2, 2), z, 2);  // Of 2 atanh, at s.
  const Expr log = fma(cube, w, twice);
  const Expr log_low =
      fma(s_low, slope, fma(cube_low, w, fma(cube, w_low, fma(cube, w, twice - log))));

  const auto ln2 = ln2_parts.of(x);
  const Expr high = fma(n, ln2[0], log);
  const Expr low = fma(n, ln2[1], fma(n, ln2[0], -high) + log + log_low);
  return {select(x == 0, -infinity, select(x < infinity, high, x)), low};
}

}  // namespace texc::maths
