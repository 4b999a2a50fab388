#include "ops/means.h"

#include <algorithm>
#include <bit>

#include "base/size_limits.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

/// A step of the division holds less than twice the count times a limb, which must fit `int64`.
int limb_bits_for(const Expr& most) {
  const std::int64_t count = std::max<std::int64_t>(to_integer(most).value_or(max_size - 1), 1);
  return std::max(62 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count))), 1);
}

}  // namespace

Mean::Mean(DType dtype, const Expr& most, Rounding rounding)
    : dtype_(dtype), rounding_(rounding), limb_bits_(limb_bits_for(most)) {}

std::vector<Expr> Mean::terms(const Expr& x) const {
  if (!is_integer(dtype_)) return {widened(x, dtype_)};
  const int highest = (8 * static_cast<int>(size_of(dtype_)) - 1) / limb_bits_ * limb_bits_;
  const Expr wide = cast(x, dtype_ == UInt64 ? UInt64 : Int64);
  std::vector<Expr> limbs;
  for (int shift = highest; shift >= 0; shift -= limb_bits_) {
    const Expr rest = shift > 0 ? wide >> shift : wide;
    // The highest limb keeps the sign.
    limbs.push_back(
        cast(shift == highest ? rest : rest & ((std::int64_t{1} << limb_bits_) - 1), Int64));
  }
  return limbs;
}

Expr Mean::from_totals(const std::vector<Expr>& totals, const Expr& count) const {
  const Expr& first = totals.front();
  if (!is_integer(dtype_)) {
    const Expr divisor = cast(count, real(first).dtype());
    if (is_complex(dtype_)) return complex(real(first) / divisor, imag(first) / divisor);
    return cast(first / divisor, dtype_);
  }
  Expr quotient = floordiv(first, count);
  Expr rest = first % count;
  for (std::size_t i = 1; i < totals.size(); ++i) {
    const Expr step = (rest << limb_bits_) + totals[i];
    quotient = (quotient << limb_bits_) + floordiv(step, count);
    rest = step % count;
  }
  if (rounding_ == Rounding::TowardsZero && is_signed_integer(dtype_))
    quotient = select(quotient < 0 && rest != 0, quotient + 1, quotient);
  return cast(quotient, dtype_);
}

Expr Mean::over(const Expr& x, const Axes& axes, const Expr& count) const {
  std::vector<Expr> totals = terms(x);
  for (Expr& total : totals) total = sum(total, axes);
  return from_totals(totals, count);
}

}  // namespace texc::ops
